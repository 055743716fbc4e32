// Ops that make a tensor from nothing, or copy one.

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/ops/effects.h"
#include "engine/ops/infer/layouts.h"

namespace reknit::engine::inferring {
namespace {

Sizes new_shape(const Call& call, std::size_t position) {
  Sizes shape = call.sizes(position);
  for (const Size size : shape) require(at_most(0, size));
  return shape;
}

void add_made(Call& call, const Sizes& shape, DType fallback) {
  call.place_as_asked({});
  const MemoryFormat format = call.format_or(MemoryFormat::Contiguous);
  call.fresh(call.dtype_or(fallback), formatted(shape_of(shape), format));
}

void infer_empty(Call& call) { add_made(call, new_shape(call, 0), DType::Float32); }

void infer_random(Call& call) {
  assume(is_floating(call.dtype_or(DType::Float32)), "the dtype is a floating one");
  infer_empty(call);
}

void infer_full(Call& call) { add_made(call, new_shape(call, 0), dtype_of_number(call[1])); }

void infer_scalar_tensor(Call& call) { add_made(call, {}, DType::Float32); }

void infer_empty_strided(Call& call) {
  const Geometry geometry(shape_of(new_shape(call, 0)), new_shape(call, 1));
  require(geometry.sizes.size() == geometry.strides.size());
  call.place_as_asked({});
  call.fresh(call.dtype_or(DType::Float32), geometry);
}

void infer_eye(Call& call) {
  const Sizes shape{call.size(0), call[1].to_size().value_or(call.size(0))};
  require(at_most(0, shape[0]) & at_most(0, shape[1]));
  add_made(call, shape, DType::Float32);
}

void infer_linspace(Call& call) {
  assume(call[0].is_number() && call[1].is_number(), "the bounds are literal numbers");
  assume(call.dtype_or(DType::Float32) != DType::Bool, "the dtype is not bool");
  require(at_most(0, call.size(2)));
  add_made(call, {call.size(2)}, DType::Float32);
}

Size exact_range_length(Size start, Size end, Size step) {
  const bool rises = decided(less(0, step), "the sign of the step is known");
  require(rises ? at_most(start, end) : less(step, 0) & at_most(end, start));
  return floor_divide(end - start + step - (rises ? 1 : -1), step);
}

Size rounded_range_length(double start, double end, double step) {
  require(std::isfinite(start) && std::isfinite(end));
  require((step > 0 && start <= end) || (step < 0 && end <= start));
  const double length = std::ceil((end - start) / step);
  assume(length < -static_cast<double>(Size::kMin), "the length fits in a size");
  return static_cast<std::int64_t>(length);
}

void infer_arange(Call& call) {
  // The bounds precede the four options: the end; the start and the end; or those and the step.
  const Arguments given = call.arguments().first(call.arguments().size() - 4);
  const std::array bounds{given.size() > 1 ? given[0] : Datum::integer(0),
                          given.size() > 1 ? given[1] : given[0],
                          given.size() > 2 ? given[2] : Datum::integer(1)};
  const bool whole =
      std::ranges::all_of(bounds, [](const Datum& bound) { return bound.to_size().has_value(); });
  const DType dtype = call.dtype_or(whole ? DType::Int64 : DType::Float32);
  assume(is_ordinary(dtype), "the result does not have a complex, float8 or other unusual dtype");
  assume(dtype != DType::Bool, "the dtype is not bool");
  if (whole) {
    const auto [start, end, step] = bounds;
    return add_made(
        call, {exact_range_length(integer_in(start), integer_in(end), integer_in(step))}, dtype);
  }
  assume(is_floating(dtype), "a range with fractional bounds has a floating dtype");
  assume(std::ranges::all_of(bounds, &Datum::is_number),
         "the bounds are integers or literal numbers");
  const auto [start, end, step] = bounds;
  add_made(call, {rounded_range_length(start.to_double(), end.to_double(), step.to_double())},
           dtype);
}

/// How many elements of a matrix lie on or below a diagonal.
Size lower_triangle_size(Size rows, Size columns, Size diagonal) {
  const auto staircase = [](Size steps) {
    steps = maximum(steps, 0);
    return floor_divide(steps * (steps + 1), 2);
  };
  return staircase(rows + diagonal) - staircase(diagonal) - staircase(rows + diagonal - columns) +
         staircase(diagonal - columns);
}

template <bool Upper>
void infer_triangle_indices(Call& call) {
  const Size rows = call.integer(0);
  const Size columns = call.integer(1);
  require(at_most(0, rows) & at_most(0, columns));
  assume(call.dtype_or(DType::Int64) != DType::Bool, "the dtype is not bool");
  const Size lower = lower_triangle_size(rows, columns, call.size(2) - (Upper ? 1 : 0));
  add_made(call, {2, Upper ? (rows * columns) - lower : lower}, DType::Int64);
}

void infer_like(Call& call) {
  const Type& self = Call::type_of(call[0]);
  call.place_as_asked(self.device);
  add_patterned(call, self, call.dtype_or(self.dtype), call.format_or(MemoryFormat::Preserve));
}

void infer_random_like(Call& call) {
  assume(is_floating(call.dtype_or(Call::type_of(call[0]).dtype)), "the dtype is a floating one");
  infer_like(call);
}

void infer_new(Call& call) {
  const Type& self = Call::type_of(call[0]);
  call.place_as_asked(self.device);
  call.contiguous(call.dtype_or(self.dtype), new_shape(call, 1));
}

void infer_fill(Call& call) {
  const Type& self = call.tensor(0);
  if (call[1].is_tensor()) require(Call::type_of(call[1]).rank() == 0);
  if (call.in_place() && !call[1].is_tensor()) return call.overwritten();
  assume(!call.in_place() || !repeats_elements(self),
         "the tensor that is written in place repeats no element");
  add_patterned(call, self, self.dtype);
}

void infer_zero(Call& call) {
  const Type& self = call.tensor(0);
  if (call.in_place()) return call.overwritten();
  add_patterned(call, self, self.dtype);
}

void infer_clone(Call& call) {
  const Type& self = call.tensor(0);
  add_patterned(call, self, self.dtype, call.format_or(MemoryFormat::Preserve));
}

void infer_contiguous_copy(Call& call) {
  const Type& self = call.tensor(0);
  add_patterned(call, self, self.dtype, MemoryFormat::Contiguous);
}

void infer_contiguous(Call& call) {
  const Type& self = call.tensor(0);
  const MemoryFormat format = call.format_or(MemoryFormat::Contiguous);
  const bool preserves = format == MemoryFormat::Preserve;
  if (is_packed(self, preserves ? MemoryFormat::Contiguous : format)) {
    return call.like(self, self.dtype);
  }
  call.fresh(self.dtype, formatted(self.sizes, format));
}

void infer_to_copy(Call& call) {
  const Type& self = call.tensor(0);
  const Type& model = call[1].is_tensor() ? Call::type_of(call[1]) : self;
  call.place_as_asked(model.device);
  add_patterned(call, self, call.dtype_or(model.dtype), call.format_or(MemoryFormat::Preserve));
}

void infer_to(Call& call) {
  const Aliasing shares = recorded_aliasing(call.op(), call.arguments());
  assume(shares != Aliasing::Maybe, "it is certain whether the conversion makes a copy");
  if (shares == Aliasing::Fresh) return infer_to_copy(call);
  const Type& self = call.tensor(0);
  call.like(self, self.dtype);
}

/// These copy the whole storage of their operand, and so keep its strides and its offset.
void add_updated(Call& call, const Type& self) {
  if (repeats_elements(self)) return add_patterned(call, self, self.dtype);
  call.like(self, self.dtype);
}

void infer_copy(Call& call) {
  const Type& self = call.tensor(0);
  if (call[1].is_tensor()) require_broadcasts_to(Call::type_of(call[1]).sizes, self.sizes);
  assume(call.in_place() || self.numel() != 0, "the destination is not empty");
  add_updated(call, self);
}

template <Geometry (*Part)(const Call&, const Type&, std::size_t)>
void infer_part_scatter(Call& call) {
  const Type& self = call.tensor(0);
  require_same_shape(Call::type_of(call[1]).sizes, shape_of(Part(call, self, 2).sizes));
  add_updated(call, self);
}

}  // namespace

std::span<const OpRecord> factory_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"empty ones zeros", RoundsOnce},
      OpRecord{"empty.memory_format ones.default zeros.default", infer_empty},
      OpRecord{"rand.default randn.default", infer_random},
      OpRecord{"full", RoundsOnce, Fills},
      OpRecord{"full.default", infer_full},
      OpRecord{"scalar_tensor", infer_scalar_tensor, RoundsOnce, Fills},
      OpRecord{"empty_strided", infer_empty_strided, RoundsOnce},
      OpRecord{"eye", infer_eye, RoundsOnce},
      OpRecord{"linspace.default", infer_linspace},
      OpRecord{"arange", infer_arange, RoundsOnce},
      OpRecord{"tril_indices", infer_triangle_indices<false>, ClampsSizes},
      OpRecord{"triu_indices", infer_triangle_indices<true>, ClampsSizes},
      OpRecord{"empty_like ones_like zeros_like", infer_like, ReadsNoData, RoundsOnce},
      OpRecord{"full_like", infer_like, ReadsNoData, RoundsOnce, Fills},
      OpRecord{"rand_like.default randn_like.default", infer_random_like},
      OpRecord{"new_empty new_ones new_zeros", infer_new, LayoutNeed::Nothing, ReadsNoData,
               RoundsOnce},
      OpRecord{"new_full", infer_new, LayoutNeed::Nothing, ReadsNoData, RoundsOnce, Fills},
      OpRecord{"fill", infer_fill, RoundsOnce},
      OpRecord{"zero", infer_zero, RoundsOnce},
      OpRecord{"clone", infer_clone, LayoutRule::Elementwise, MovesData},
      OpRecord{"lift_fresh_copy", infer_contiguous_copy, LayoutNeed::Nothing, MovesData,
               Lacks{ViewCopy}},
      OpRecord{"contiguous", infer_contiguous, Sharing::IfContiguous, MovesData, CoreForm::Clone},
      OpRecord{"_to_copy", infer_to_copy, LayoutRule::Elementwise, TakesNumbers, MovesData,
               Lacks{ViewCopy}, Converts},
      OpRecord{"to", infer_to, Sharing::IfUnconverted, LayoutRule::Elementwise, TakesNumbers,
               MovesData, Converts},
      OpRecord{"type_as", infer_to, Sharing::IfUnconverted, LayoutRule::Elementwise, MovesData,
               Converts},
      OpRecord{"copy", infer_copy, LayoutRule::KeepsGaps, TakesNumbers, MovesData, Selects},
      OpRecord{"slice_scatter", infer_part_scatter<sliced>, Role::Dim, Role::Start, Role::End,
               LayoutRule::KeepsGaps, MovesData},
      OpRecord{"select_scatter", infer_part_scatter<selected>, Role::Dim, Role::Index,
               LayoutRule::KeepsGaps, MovesData},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
