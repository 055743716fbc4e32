// The part of the generator that makes tensors.

#include <algorithm>
#include <array>

#include "engine/ops/binding.h"
#include "engine/support/spelling.h"
#include "engine/tools/check/argument_generator.h"
#include "engine/tools/check/data.h"
#include "engine/types/shapes.h"

namespace reknit::engine::check {
namespace {

/// The sizes that the letters of `Op::shapes` are known to have.
struct Letters {
  std::array<std::optional<Size>, 26> sizes;
  std::optional<Sizes> star;

  std::optional<Size>& operator[](char letter) {
    return sizes.at(static_cast<std::size_t>(letter - 'a'));
  }

  void learn(std::string_view form, Shape shape) {
    const std::size_t at = form.find('*');
    const bool fits = at == std::string_view::npos ? shape.size() == form.size()
                                                   : shape.size() + 1 >= form.size();
    if (!fits || form.starts_with('~')) return;
    for (std::size_t i = 0; i < form.size(); ++i) {
      if (i != at) (*this)[form[i]] = shape[i < at ? i : shape.size() - (form.size() - i)];
    }
    if (at < form.size()) star = copy_of(shape.subspan(at, shape.size() + 1 - form.size()));
  }
};

bool holds_indices(const Parameter& parameter) {
  return parameter.name == "index" || parameter.name == "indices";
}

bool holds_flags(const Parameter& parameter) {
  return parameter.name == "mask" || parameter.name == "condition";
}

bool takes_number(const Site& site, std::size_t position) {
  if (!site.op.is(Trait::Pointwise) || position != 1 || !site.arguments[0].is_tensor())
    return false;
  Arena arena;
  return fits(site.op,
              with_defaults(site.op, std::array{site.arguments[0], Datum::integer(1)}, arena));
}

}  // namespace

ArgumentGenerator::ArgumentGenerator(Program& program, Choices& choices, const ValuePool& pool)
    : program_(program),
      choices_(choices),
      pool_(pool),
      dtype_(from(pool.dtypes)),
      device_(from(pool.devices)),
      is_roomy_(pool.wants_room && choices.pick(2) == 1) {
  if (is_roomy_ || choices.pick(3) != 2) return;
  few_sizes_ = choices.among<std::vector<std::int64_t>>({{2}, {3}, {2, 3}});
}

Sizes ArgumentGenerator::any_shape(std::optional<std::size_t> rank) {
  Sizes shape(rank ? *rank : static_cast<std::size_t>(from(pool_.ranks)));
  for (Size& size : shape) size = is_roomy_ ? from(pool_.composite_sizes) : any_size();
  return shape;
}

Sizes ArgumentGenerator::broadcast_of(Shape shape) {
  enum Way : std::uint8_t { Same, OneDimension, SomeDimensions, Larger };
  Sizes result = copy_of(shape);
  const auto rank = std::ssize(shape);
  const std::size_t way = choices_.pick(4, 3);
  if (way == Same) return result;
  if (way == Larger) {
    if (choices_.pick(2) == 0) result.insert(result.begin(), any_size());
    for (Size& size : result) size = size == 1 ? any_size() : size;
    return result;
  }
  const std::int64_t kept = rank - 1 - below(rank);
  const std::int64_t dropped = way == OneDimension ? kept - below(kept + 1) : below(rank + 1);
  for (std::int64_t dim = 0; dim < rank; ++dim) {
    if (way == OneDimension ? dim != kept : choices_.pick(2) == 1)
      result[static_cast<std::size_t>(dim)] = 1;
  }
  result.erase(result.begin(), result.begin() + std::max<std::int64_t>(dropped, 0));
  return result;
}

/// One more operand of a join.
Sizes ArgumentGenerator::sibling_shape(const Site& site) {
  Sizes shape = copy_of(site.lead->sizes);
  if (site.op.parameters[1].role != Parameter::Role::Dim) return shape;
  const std::optional<std::size_t> dim = wrap_dim(site.demand(1), shape.size());
  if (!dim || shape.empty()) return shape;
  const std::size_t way = choices_.pick(4, 2);
  if (way == 3) return {0};
  if (way != 0) shape[*dim] = way == 1 ? any_size() : 0;
  return shape;
}

Sizes ArgumentGenerator::convolution_shape(const Site& site, std::size_t position) {
  if (position == 0) {
    const std::optional<std::size_t> spatial = site.op.spatial_rank();
    const bool unbatched = spatial && choices_.rarely();
    return any_shape((spatial ? *spatial : 1 + choices_.pick(3, 2)) + (unbatched ? 1 : 2));
  }
  const Datum source = site.demand(position - 1);
  const std::int64_t groups = site["groups"].to_size().value_or(1).value();
  const bool transposed =
      site["transposed"] == Datum::boolean(true) || site.op.is(Trait::Transposed);
  if (!source.is_tensor() || source.type().rank() < 2 || groups < 1) return any_shape();
  const Shape sizes = source.type().sizes;
  if (position == 2) return {transposed ? sizes[1] * groups : sizes[0]};

  const std::size_t spatial = site.op.spatial_rank().value_or(sizes.size() - 2);
  if (sizes.size() <= spatial) return any_shape();
  const Size inputs = sizes[sizes.size() - spatial - 1];
  const Size outputs = any_size();
  Sizes shape =
      transposed ? Sizes{inputs, outputs} : Sizes{outputs * groups, floor_divide(inputs, groups)};
  for (const Size size : sizes.last(spatial)) shape.push_back(minimum(1 + below(3), size + 1));
  return shape;
}

std::optional<Sizes> ArgumentGenerator::signature_shape(const Site& site, std::size_t position) {
  if (site.op.shapes.empty()) return {};
  const std::size_t arrow = site.op.shapes.find("->");
  const std::string_view result = site.op.shapes.substr(arrow + 2);
  std::vector<std::string_view> forms = words_of(site.op.shapes.substr(0, arrow), ',');
  forms.resize(site.arguments.size());
  std::string_view form = forms[position];
  const bool broadcasts = form.starts_with('~');
  if (broadcasts) {
    form.remove_prefix(1);
    for (std::size_t i = position + 1; i < site.arguments.size(); ++i) site.demand(i);
  }
  Letters letters;
  if (site.wish != nullptr && !result.empty()) {
    letters.learn(result, site.wish->sizes);
  }
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const Datum& known = site.arguments[i];
    if (known.is_tensor()) letters.learn(forms[i], known.type().sizes);
  }
  Sizes shape;
  for (const char letter : form) {
    if (letter != '*') {
      shape.push_back(letters[letter] ? *letters[letter] : any_size());
      continue;
    }
    Sizes more = letters.star ? *letters.star : any_shape(choices_.among({1U, 0U, 2U}));
    if (letters.star && position != 0 && choices_.rarely()) more = broadcast_of(shape_of(more));
    shape.insert(shape.end(), more.begin(), more.end());
  }
  return broadcasts ? broadcast_of(shape_of(shape)) : shape;
}

Sizes ArgumentGenerator::operand_shape(const Site& site, std::size_t position) {
  const Op& op = site.op;
  if (choices_.pick(4, 1) == 3) return any_shape();
  if (const auto shape = signature_shape(site, position)) return *shape;
  if (op.position_of("groups") && op.position_of("weight") == 1) {
    return convolution_shape(site, position);
  }
  if (position != 0 && op.position_of("normalized_shape")) {
    site.demand(0);
    return sizes_in(site["normalized_shape"]).value_or(Sizes());
  }
  if (site.lead == nullptr) {
    if (const auto spatial = op.spatial_rank())
      return any_shape(*spatial + 2 - choices_.pick(2, 1));
    if (site.wish == nullptr) return any_shape();
    // What is expanded or reshaped can have the wished shape by other ways than doing nothing.
    Sizes shape = copy_of(site.wish->sizes);
    const auto role = op.parameters.size() > 1 ? op.parameters[1].role : Parameter::Role::Plain;
    const bool expands = role == Parameter::Role::Expanded;
    if (shape.empty() || (!expands && role != Parameter::Role::Shape) || choices_.pick(2, 1) == 0)
      return shape;
    const std::int64_t dim = below(std::ssize(shape));
    const Size size = std::exchange(shape[static_cast<std::size_t>(dim)], 1);
    if (expands) return shape;
    const Integers parts = factors(size.value(), 2);
    shape[static_cast<std::size_t>(dim)] = parts.back();
    shape.insert(shape.begin() + dim, parts.front());
    return shape;
  }
  if (op.is(Trait::Join)) return sibling_shape(site);
  if (holds_indices(op.parameters[position]) && choices_.pick(2) == 0) return any_shape(1);
  return op.is(Trait::Pointwise) || choices_.pick(2) == 0 ? broadcast_of(site.lead->sizes)
                                                          : any_shape();
}

DType ArgumentGenerator::operand_dtype(const Site& site, std::size_t position) {
  const std::vector<Parameter>& parameters = site.op.parameters;
  if (holds_indices(parameters[position])) return DType::Int64;
  if (holds_flags(parameters[position])) return DType::Bool;
  const std::size_t odd = choices_.pick(pool_.dtypes.all.size() + 1, 1);
  if (odd != 0) return pool_.dtypes.all[odd - 1];
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (holds_indices(parameters[i]) || holds_flags(parameters[i])) continue;
    if (site.arguments[i].is_tensor()) return site.arguments[i].type().dtype;
  }
  if (site.lead != nullptr && site.op.is(Trait::Join)) return site.lead->dtype;
  // What is wished of a cast says nothing of its operand.
  const bool follows_wish = site.wish != nullptr && !site.op.is(Trait::Converts);
  return follows_wish && site.wish->dtype != DType::Bool ? site.wish->dtype : dtype_;
}

const Type* ArgumentGenerator::operand_type(const Site& site, std::size_t position) {
  const DType dtype = operand_dtype(site, position);
  return program_.types.contiguous(dtype, shape_of(operand_shape(site, position)), device_);
}

Datum ArgumentGenerator::input(const Type* type) {
  constexpr std::int64_t kMostElements = 1 << 16;
  if (type == nullptr) type = program_.types.contiguous(dtype_, shape_of(any_shape()), device_);
  if (proved(less(kMostElements, type->numel()))) return Datum::unbound();
  if (type->rank() > 1 && choices_.pick(3, 1) == 2) {
    const Integers order = dimensions(type->rank(), type->rank());
    const Dims dims(order.begin(), order.end());
    const Sizes strides = dense_strides(type->sizes, {dims.data(), dims.size()});
    Type permuted = *type;
    permuted.strides = shape_of(strides);
    type = program_.types.intern(permuted);
  }
  const Datum value = program_.graph.add_input(Graph::kMain, type);
  if (pool_.has_state && !choices_.rarely()) {
    State& state = program_.signature.state[value.id()] = {.stored = type};
    constexpr std::size_t kSeeds = 4;
    const std::size_t seed = pool_.reads_data ? choices_.pick(kSeeds, 1) : 0;
    state.blob = pool_.reads_data
                     ? filled_storage(*type, seed == 0 ? number() : Datum(), Random(seed))
                     : zero_storage(*type);
  }
  return value;
}

Datum ArgumentGenerator::operand(const Site& site, std::size_t position, const Type* type) {
  const SchemaType& accepted = site.op.parameters[position].type;
  const bool optional = accepted.list ? accepted.optional_items : accepted.optional;
  if (optional && choices_.pick(3) == 2) return Datum::none();
  if (takes_number(site, position) && choices_.pick(2) == 1) return number();
  if (position != 0 && site.arguments[0].is_tensor() && choices_.pick(4, 1) == 3) {
    return site.arguments[0];
  }
  return input(type);
}

}  // namespace reknit::engine::check
