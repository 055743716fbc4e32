// The part of the generator that makes dimensions, sizes, numbers and the other settings of a call.

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

#include "engine/ops/op.h"
#include "engine/tools/check/argument_generator.h"
#include "engine/types/shapes.h"

namespace reknit::engine::check {
namespace {

using Role = Parameter::Role;

struct Wording {
  std::string_view parameter;
  std::array<std::string_view, 5> words;
};

constexpr std::array kWordings{
    Wording{"approximate", {"none", "tanh"}},
    Wording{"mode", {"constant", "reflect", "replicate", "circular"}},
    Wording{"padding", {"valid", "same"}},
    Wording{"reduce", {"sum", "prod", "amax", "amin", "mean"}},
    Wording{"rounding_mode", {"floor", "trunc"}},
};

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

Shape counted_shape(const Site& site) {
  return site.self() != nullptr ? site.self()->sizes : Shape();
}

std::int64_t integer_or(const Datum& datum, std::int64_t otherwise) {
  return datum.is(Datum::Kind::Int) ? datum.as_int() : otherwise;
}

/// The operand's size along the call's `dim`.
std::int64_t extent_along_dim(const Site& site) {
  const Shape shape = counted_shape(site);
  const std::optional<std::size_t> dim = wrap_dim(site["dim"], shape.size());
  return dim && !shape.empty() ? shape[*dim].value() : 1;
}

}  // namespace

std::size_t ArgumentGenerator::list_length(std::initializer_list<std::size_t> usual,
                                           std::size_t common) {
  std::vector<std::size_t> lengths = usual;
  std::ranges::copy_if(pool_.lengths, std::back_inserter(lengths),
                       [&](std::size_t length) { return std::ranges::count(usual, length) == 0; });
  return choices_.among(lengths, common);
}

Datum ArgumentGenerator::setting(const Site& site, std::size_t position,
                                 std::optional<std::size_t> length) {
  const Parameter& parameter = site.op.parameters[position];
  const SchemaType& type = parameter.type;
  // Dimensions and bounds are gone through anyway, their defaults among them.
  const bool has_role = parameter.role != Role::Plain;
  if (!length && parameter.default_value && (!has_role || type.list)) {
    const bool departs = choices_.pick(2) == 1;
    if (departs == has_role) return *parameter.default_value;
  } else if (!length && type.optional && choices_.pick(2, has_role ? 1 : 2) == 1) {
    return Datum::none();
  }

  const Type* model = site.self();
  const auto item = [&] {
    using enum SchemaType::Base;
    switch (type.base) {
      case Int: return integer(site, parameter);
      case Float: return from(pool_.reals);
      case Bool: return Datum::boolean(choices_.pick(2) == 1);
      case Scalar: return number();
      case String: return text(parameter);
      case DType:
        return Datum::of(model != nullptr && choices_.pick(2) == 0 ? model->dtype
                                                                   : from(pool_.dtypes));
      case Layout: return Datum::of(engine::Layout::Strided);
      case Device: return Datum::of(device_);
      case MemoryFormat: {
        using enum engine::MemoryFormat;
        return Datum::of(choices_.among({Contiguous, Preserve, ChannelsLast}, 2));
      }
      default: return site.op.is(Trait::ScalarOp) ? number() : Datum::none();
    }
  };
  if (!type.list) return item();
  const bool of_integers = type.base == SchemaType::Base::Int;
  const Integers values = of_integers ? integers(site, parameter, length)
                                      : Integers(length ? *length : 1 + choices_.pick(3));
  const std::span<Datum> items = program_.text.allocate<Datum>(values.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i] = of_integers ? Datum::integer(values[i]) : item();
  }
  return Datum::list(items);
}

Datum ArgumentGenerator::text(const Parameter& parameter) {
  std::vector<Datum> words;
  const auto* wording = std::ranges::find(kWordings, parameter.name, &Wording::parameter);
  for (std::size_t i = 0; wording != kWordings.end() && i < wording->words.size(); ++i) {
    if (!wording->words.at(i).empty()) words.push_back(Datum::string(wording->words.at(i)));
  }
  words.insert(words.end(), pool_.strings.begin(), pool_.strings.end());
  return words.empty() ? Datum::string("") : choices_.among(words);
}

std::optional<std::int64_t> ArgumentGenerator::window_setting(std::string_view name) {
  if (is_among(name, {"stride", "step", "dilation", "repeats"}))
    return choices_.among({1, 2, 3}, 2);
  if (is_among(name, {"kernel_size", "output_size"})) return choices_.among({2, 1, 3});
  if (name == "padding") return choices_.among({0, 1, 2}, 2);
  if (name == "output_padding") return choices_.among({0, 1}, 1);
  if (name == "pad") return choices_.among({0, 1, -1, 2, -2}, 3);
  return std::nullopt;
}

Datum ArgumentGenerator::integer(const Site& site, const Parameter& parameter) {
  const std::string_view name = parameter.name;
  const Shape shape = counted_shape(site);
  const auto rank = std::ssize(shape);
  const auto up_from = [&](std::int64_t start) {
    const std::int64_t room = extent_along_dim(site) - start;
    const auto width = choices_.among<std::int64_t>({1, 2, room, 3, 0, 4, 5}, 4);
    return std::max<std::int64_t>(std::min(width, room), 0);
  };
  switch (parameter.role) {
    case Role::Dim: return Datum::integer(below(rank));
    case Role::NewDim: return Datum::integer(below(rank + 1));
    case Role::Index:
    case Role::Start: {
      // Early positions leave room for a run.
      const auto count =
          static_cast<std::size_t>(extent_along_dim(site)) + (name == "start" ? 1 : 0);
      return Datum::integer(
          static_cast<std::int64_t>(choices_.pick(std::max<std::size_t>(count, 1), 2)));
    }
    case Role::End: {
      const std::int64_t start = integer_or(site["start"], 0);
      return Datum::integer(start + up_from(start));
    }
    default: break;
  }
  if (name == "length") return Datum::integer(up_from(integer_or(site["start"], 0)));
  if (name.starts_with("dim")) return Datum::integer(below(2 * rank) - rank);
  if (is_among(name, {"groups", "num_groups"}) && rank >= 2) {
    return Datum::integer(choices_.pick(2) == 0 ? 1 : factors(shape[1].value(), 2).front());
  }
  const std::optional<std::int64_t> setting = window_setting(name);
  return setting ? Datum::integer(*setting) : from(pool_.integers);
}

ArgumentGenerator::Integers ArgumentGenerator::integers(const Site& site,
                                                        const Parameter& parameter,
                                                        std::optional<std::size_t> length) {
  const std::string_view name = parameter.name;
  const Shape shape = counted_shape(site);
  const std::size_t rank = shape.size();
  const auto values_in = [](Shape sizes) {
    Integers values;
    for (const Size size : sizes) values.push_back(size.value());
    return values;
  };
  const auto some = [&](std::size_t most) { return length ? *length : 1 + choices_.pick(most); };
  if (parameter.role == Role::Shape) return reshaping(site, length);
  if (parameter.role == Role::Expanded) {
    const bool as_wished =
        site.wish != nullptr && !length && site.wish->rank() == rank && choices_.pick(2) == 1;
    return as_wished ? values_in(site.wish->sizes) : expansion(shape, length);
  }
  if (site.op.is(Trait::Permutes) && name == "dims") return dimensions(rank, rank);
  if (const Datum source = name == "destination" ? site["source"] : Datum(); source.is_list()) {
    return dimensions(rank, source.items().size());
  }
  if (parameter.role == Role::Dim || name == "dim") return dimensions(rank, some(rank));
  if (name.starts_with("split_size")) {
    return partition(extent_along_dim(site), length ? *length : list_length({2, 3, 1, 4, 5}, 4));
  }
  if (name == "normalized_shape") return values_in(shape.last(std::min(some(rank), rank)));
  if (name == "size") {
    const Type* model = site.wish != nullptr ? site.wish : site.self();
    const bool copied = model != nullptr && !length && choices_.pick(2) == 0;
    return copied ? values_in(model->sizes) : values_in(shape_of(any_shape(length)));
  }

  return plain_integers(parameter, rank, length);
}

/// A list that has no role, such as the strides of a window.
ArgumentGenerator::Integers ArgumentGenerator::plain_integers(const Parameter& parameter,
                                                              std::size_t rank,
                                                              std::optional<std::size_t> length) {
  const std::string_view name = parameter.name;
  std::size_t count = length.value_or(parameter.type.fixed_length);
  if (!length && count == 0) {
    const bool spatial = window_setting(name) && rank > 2 && !is_among(name, {"pad", "repeats"});
    const std::size_t per_dimension = name == "pad" ? 2 : 1;
    count = spatial ? rank - 2 : (1 + choices_.pick(rank + 1)) * per_dimension;
    if (name == "repeats") count = rank + choices_.pick(2, 1);
  }
  Integers values(count);
  for (std::int64_t& value : values) {
    const std::optional<std::int64_t> setting = window_setting(name);
    value = setting ? *setting : from(pool_.integers).as_int();
  }
  return values;
}

/// Distinct dimensions in any order. All the orders of a small rank are one choice.
ArgumentGenerator::Integers ArgumentGenerator::dimensions(std::size_t rank, std::size_t count) {
  constexpr std::size_t kMostOrders = 40320;
  Integers left(std::max(rank, count));
  std::iota(left.begin(), left.end(), 0);
  std::size_t orders = 1;
  for (std::size_t i = 0; i < count; ++i)
    orders = std::min(orders * (left.size() - i), kMostOrders);
  Integers chosen;
  for (std::size_t order = choices_.pick(orders); chosen.size() < count;) {
    const auto next = left.begin() + static_cast<std::ptrdiff_t>(order % left.size());
    order /= left.size();
    chosen.push_back(*next);
    left.erase(next);
  }
  return chosen;
}

/// The last of at most four takes what is left. They repeat, and line up with few dimensions.
ArgumentGenerator::Integers ArgumentGenerator::prime_factors(std::int64_t product) {
  Integers values;
  for (std::int64_t prime = 2; prime < product && values.size() < 3;) {
    if (product % prime == 0) {
      values.push_back(prime);
      product /= prime;
    } else {
      ++prime;
    }
  }
  values.push_back(product);
  return values;
}

ArgumentGenerator::Integers ArgumentGenerator::shuffled(const Integers& values) {
  Integers result = dimensions(values.size(), values.size());
  for (std::int64_t& value : result) value = values[static_cast<std::size_t>(value)];
  return result;
}

ArgumentGenerator::Integers ArgumentGenerator::factors(std::int64_t product, std::size_t count) {
  Integers values;
  while (values.size() + 1 < count) {
    std::vector<std::int64_t> divisors;
    for (std::int64_t n = 2; n < (product == 0 ? 4 : product); ++n) {
      if (product % n == 0) divisors.push_back(n);
    }
    const std::size_t proper = divisors.size();
    divisors.insert(divisors.end(), {std::max<std::int64_t>(product, 1), 1});
    // A unit regroups nothing, so it is rare where there is another way.
    values.push_back(choices_.among(divisors, proper > 0 ? std::min<std::size_t>(proper, 3) : 2));
    product /= values.back();
  }
  if (count > 0) values.push_back(product);
  return values;
}

ArgumentGenerator::Integers ArgumentGenerator::reshaping(const Site& site,
                                                         std::optional<std::size_t> length) {
  enum Way : std::uint8_t { Factored, WithoutUnit, Reordered, WithUnit, Primes };
  if (site.op.position_of("dim")) {
    return factors(extent_along_dim(site), length ? *length : choices_.among({2U, 1U, 3U}));
  }
  const Shape shape = counted_shape(site);
  const Size count = product_of(shape);
  const bool as_wished =
      site.wish != nullptr && site.wish->numel() == count && choices_.pick(2) == 1;
  Integers values;
  for (const Size size : as_wished ? site.wish->sizes : shape) values.push_back(size.value());
  if (as_wished && !length) return values;

  const Way way =
      length ? Factored
             : choices_.among({Factored, WithoutUnit, Reordered, WithUnit, Primes, Factored});
  if (way == Factored) {
    return factors(count.value(), length ? *length : static_cast<std::size_t>(from(pool_.ranks)));
  }
  if (way == WithUnit) {
    values.insert(values.begin() + below(std::ssize(values) + 1), 1);
  } else if (way == Reordered) {
    values = shuffled(values);
  } else if (way == Primes) {
    values = shuffled(prime_factors(count.value()));
  } else if (const auto unit = std::ranges::find(values, 1); unit != values.end()) {
    values.erase(choices_.pick(2) == 0
                     ? unit
                     : std::ranges::find(std::views::reverse(values), 1).base() - 1);
  }
  return values;
}

/// Pieces may be empty.
ArgumentGenerator::Integers ArgumentGenerator::partition(std::int64_t total, std::size_t count) {
  enum Way : std::uint8_t { Even, Any, Units, NearlyEven };
  const std::size_t way = choices_.pick(4);
  if (way == Units && total > 0 && total <= 8) count = static_cast<std::size_t>(total);
  const auto pieces = std::max<std::int64_t>(static_cast<std::int64_t>(count), 1);
  const std::int64_t even = std::max<std::int64_t>(total / pieces, 1);
  Integers sizes;
  while (sizes.size() + 1 < count) {
    const bool is_short = way == NearlyEven && sizes.size() + 2 == count;
    const std::int64_t size =
        way == Any ? choices_.among({1, 2, 3, 0, 4}, 3) : even - (is_short ? 1 : 0);
    sizes.push_back(std::min(size, total));
    total -= sizes.back();
  }
  sizes.push_back(total);
  return sizes;
}

ArgumentGenerator::Integers ArgumentGenerator::expansion(Shape shape,
                                                         std::optional<std::size_t> length) {
  const std::size_t added =
      length ? *length - std::min(*length, shape.size()) : choices_.pick(3, 2);
  Integers values;
  for (std::size_t i = 0; i < added; ++i) values.push_back(any_size());
  for (const Size size : shape) values.push_back(size == 1 ? any_size() : size.value());
  return values;
}

}  // namespace reknit::engine::check
