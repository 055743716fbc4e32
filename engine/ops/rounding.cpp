#include "engine/ops/rounding.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/ops/effects.h"
#include "engine/ops/semantics.h"

namespace reknit::engine {
namespace {

bool holds_floats(const Type& type) {
  return type.is_tensor() ? category(type.dtype) >= Category::Floating
                          : type.kind == Type::Kind::Float;
}

bool only_moves(const Op& op, Arguments arguments) {
  return op.is(Trait::MovesData) || op.is(Trait::ReadsNoData) ||
         (!op.is(Trait::Mutating) && aliasing(op, arguments) == Aliasing::View);
}

bool reinterprets(const Op& op) { return op.overload == "dtype" && op.is(Trait::SeesStorage); }

/// Whether it is a `grid_sample` that takes the nearest pixel.
bool samples_nearest(const Op& op, Arguments arguments) {
  return op.base.starts_with("grid_sampler") && arguments.size() > 2 &&
         arguments[2] == Datum::integer(1);
}

bool is_whole(const Datum& argument) {
  return !argument.is(Datum::Kind::Float) || argument.as_float() == std::floor(argument.as_float());
}

}  // namespace

Precision precision_of(DType dtype) {
  using Single = std::numeric_limits<float>;
  using Double = std::numeric_limits<double>;
  switch (dtype) {
    case DType::Float16: return {0x1p-14, 0x1p-10};
    case DType::BFloat16: return {Single::min(), 0x1p-7};
    case DType::Float32: return {Single::min(), Single::epsilon()};
    default: return {Double::min(), Double::epsilon()};
  }
}

bool is_reproducible(const Op& op, Arguments arguments) {
  if (op.is(Trait::ScalarOp) || op.is(Trait::Selects) || only_moves(op, arguments)) return true;
  if (!op.is(Trait::RoundsOnce)) return false;
  const std::string base = functional_base(op);
  // Vector loops step from rounded bases, and fuse a scaled term with its sum.
  if (base == "arange") return std::ranges::all_of(arguments, is_whole);
  const Datum alpha = argument_in(Slot::Alpha, op, arguments);
  if (!alpha.is_none() && (!alpha.is_number() || alpha.to_double() != 1)) return false;
  // An accelerator multiplies by the reciprocal of a lone divisor.
  const bool divides = base == "div" || base == "true_divide";
  return !divides || !arguments[0].is_tensor() || arguments[0].type().device.is_cpu() ||
         (arguments[1].is_tensor() && !arguments[1].type().device.is_cpu());
}

bool is_step_of_floats(const Op& op, Arguments arguments, const Type& result) {
  if (op.is(Trait::Opaque)) return false;
  if (op.is(Trait::ReadsNoData) && !reinterprets(op)) return false;
  bool reads_floats = false;
  for_each_leaf(arguments, [&](const Datum& leaf) {
    reads_floats = reads_floats || (leaf.is_value() && holds_floats(leaf.type()));
  });
  return reads_floats && (!holds_floats(result) || op.is(Trait::Steps) ||
                          op.is(Trait::Quantization) || samples_nearest(op, arguments));
}

bool is_rounding_step(const Op& op) {
  return op.is(Trait::Converts) || op.is(Trait::Steps) || reinterprets(op);
}

bool is_monotone_step(const Op& op, const Type& result) {
  if (op.is(Trait::Converts)) return result.dtype != DType::Bool;
  return op.is(Trait::Monotone);
}

bool may_leave_range(const Op& op, Arguments arguments, const Type& result) {
  if (!result.is_tensor()) return false;
  if (!holds_floats(result)) {
    return category(result.dtype) == Category::Integer && result.dtype != DType::Int64 &&
           op.is(Trait::Grows);
  }
  if (op.is(Trait::Fills)) {
    return result.dtype != DType::Float64 && std::ranges::any_of(arguments, [](const Datum& fill) {
             return fill.is_number() && std::isfinite(fill.to_double()) && fill.to_double() != 0;
           });
  }
  if (op.is(Trait::Converts)) {
    const DType from = arguments[0].is_tensor() ? arguments[0].type().dtype : DType::Float64;
    return promote(from, result.dtype) != result.dtype || !holds_floats({.dtype = from});
  }
  // An infinity that a rule spells, such as the fill of a mask, is meant.
  return !only_moves(op, arguments) && (!op.is(Trait::RoundsOnce) || op.is(Trait::Grows));
}

bool is_addend(const Op& op, std::size_t position) {
  if (!op.is(Trait::Aten)) return false;
  return op.parameters[position].name == "bias" || op.is(Trait::Sums) ||
         (position == 0 && op.is(Trait::AddsFirst));
}

}  // namespace reknit::engine
