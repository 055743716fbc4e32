#include "engine/tools/check/data.h"

#include <array>
#include <cmath>
#include <limits>

#include "engine/tools/check/hints.h"

namespace reknit::engine::check {
namespace {

struct FloatFormat {
  int digits = 0;
  int most_exponent = 0;
};

FloatFormat format_of(DType dtype) {
  if (dtype == DType::Float16) return {11, 15};
  if (dtype == DType::BFloat16) return {8, 127};
  return dtype == DType::Float32 ? FloatFormat{24, 127} : FloatFormat{53, 1023};
}

/// Decimal fractions are short to read, and yet use all the digits of a float.
double ordinary_real(Random& random, int least, int most) {
  return (least + static_cast<int>(random.below(static_cast<std::size_t>(most - least) + 1))) /
         100.0;
}

Datum real_element(DType dtype, Fill fill, Random& random) {
  if (fill == Fill::Positive) return Datum::real(ordinary_real(random, 25, 200));
  if (fill == Fill::Signed || random.one_in(3))
    return Datum::real(ordinary_real(random, -300, 300));
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto [digits, most_exponent] = format_of(dtype);
  const std::array specials{0.0,
                            0.0,
                            kInfinity,
                            std::numeric_limits<double>::quiet_NaN(),
                            1.0,
                            0.5,
                            std::ldexp(2 - epsilon_of(dtype), most_exponent),
                            std::ldexp(1.0, 2 - most_exponent - digits),
                            100.0};
  const double special = specials.at(random.below(fill == Fill::Tame ? 6 : specials.size()));
  return Datum::real(!std::isnan(special) && random.one_in(2) ? -special : special);
}

Datum integer_element(DType dtype, Fill fill, Random& random) {
  if (fill == Fill::Positive || dtype == DType::Bool)
    return Datum::integer(random.one_in(2) ? 1 : 0);
  if (fill != Fill::Special || random.one_in(3)) {
    return Datum::integer(static_cast<std::int64_t>(random.below(19)) - 9);
  }
  // Beside the limits, the first integers that each float type rounds.
  const std::int64_t most = greatest_integer(dtype);
  const std::array<std::int64_t, 8> specials{0,   -1,   most,          -most - 1,
                                             257, 2049, (1 << 24) + 1, (std::int64_t{1} << 53) + 1};
  return Datum::integer(specials.at(random.below(specials.size())));
}

Tensor zeros_for(const Type& type) {
  Extents sizes = at_hints(type.sizes);
  Extents strides = at_hints(type.strides);
  std::int64_t offset = at_hint(type.offset);
  if (category(type.dtype) == Category::Complex) {
    offset *= 2;
    for (std::int64_t& stride : strides) stride *= 2;
    sizes.push_back(2);
    strides.push_back(1);
  }
  return Tensor::zeros(part_dtype(type.dtype), std::move(sizes), std::move(strides), offset);
}

}  // namespace

DType part_dtype(DType dtype) {
  switch (dtype) {
    case DType::Complex32: return DType::Float16;
    case DType::Complex64: return DType::Float32;
    case DType::Complex128: return DType::Float64;
    default: return dtype;
  }
}

std::string name_of_data(const std::string& name, const Type& type) {
  return category(type.dtype) == Category::Complex ? "view_as_real(" + name + ")" : name;
}

std::shared_ptr<const Blob> zero_storage(const Type& type) { return zeros_for(type).blob(); }

std::shared_ptr<const Blob> filled_storage(const Type& type, const Datum& number, Random random) {
  Tensor tensor = zeros_for(type);
  const auto element =
      category(tensor.dtype()) == Category::Floating ? real_element : integer_element;
  for (std::int64_t i = 0, count = tensor.numel(); i < count; ++i)
    tensor.set(i, number.is_number() ? number : element(tensor.dtype(), Fill::Signed, random));
  return tensor.blob();
}

void restore_state(const Program& program, Inputs& inputs) {
  for (auto& [input, contents] : inputs) {
    const State* state = program.state_of(input);
    if (state != nullptr && state->blob && state->stored != nullptr &&
        is_ordinary(state->stored->dtype))
      contents = Tensor(state->blob, *state->stored);
  }
}

void make_finite(Inputs& inputs) {
  for (Region::Given& input : inputs) {
    auto& tensor = std::get<Tensor>(input.contents);
    for (std::int64_t i = 0, count = tensor.numel(); i < count; ++i) {
      if (!std::isfinite(tensor.get(i).to_double())) tensor.set(i, Datum::integer(0));
    }
  }
}

double epsilon_of(DType dtype) {
  return category(dtype) == Category::Floating ? std::ldexp(1.0, 1 - format_of(dtype).digits) : 0;
}

bool holds_labels(DType dtype, std::int64_t count) {
  const bool real = category(dtype) == Category::Floating;
  return count <= (real ? std::int64_t{1} << format_of(dtype).digits : greatest_integer(dtype));
}

Inputs fill_inputs(const Program& program, Fill fill, Random& random) {
  Inputs inputs;
  std::int64_t label = 0;
  for (const ValueId input : program.graph.block(Graph::kMain).inputs) {
    const Type& type = program.graph.type(input);
    Tensor tensor = zeros_for(type);
    const DType dtype = tensor.dtype();
    Fill own = fill;
    // An infinity in one part spreads to the other, or does not, by the order of the steps.
    if (fill == Fill::Tame && dtype != type.dtype) own = Fill::Signed;
    if (fill == Fill::Tame && program.state_of(input) != nullptr) own = Fill::Positive;
    const auto element = category(dtype) == Category::Floating ? real_element : integer_element;
    for (std::int64_t i = 0, count = tensor.numel(); i < count; ++i) {
      tensor.set(i, own == Fill::Labels ? Datum::integer(++label) : element(dtype, own, random));
    }
    inputs.push_back({input, std::move(tensor)});
  }
  return inputs;
}

Inputs perturbed(const Inputs& inputs, double fraction, Random& random) {
  Inputs result = inputs;
  for (Region::Given& input : result) {
    const Tensor& old = std::get<Tensor>(input.contents);
    if (category(old.dtype()) != Category::Floating) continue;
    Tensor tensor = Tensor::zeros(old.dtype(), old.sizes(), old.strides(), old.offset());
    for (std::int64_t i = 0; i < old.numel(); ++i) {
      const double factor = 1 + (fraction * ordinary_real(random, -100, 100));
      tensor.set(i, Datum::real(old.get(i).as_float() * factor));
    }
    input.contents = std::move(tensor);
  }
  return result;
}

}  // namespace reknit::engine::check
