#include <algorithm>

#include "engine/eval/kernels/kernels.h"

namespace reknit::engine::eval {
namespace {

/// `empty` may give anything, and zeros keep runs deterministic.
void zeros(Call& call) { copy_into(call.output(), 0); }
void ones(Call& call) { copy_into(call.output(), 1); }

void full(Call& call) {
  const std::string_view name = call.has("fill_value") ? "fill_value" : "value";
  const Array given = call.array(name);
  require(given.rank() == 0, "the value must have no dimensions");
  const Array value = given.is_number() ? call.scalar(name, call.dtype()) : given;
  copy_into(call.output(), value);
}

void scalar_tensor(Call& call) {
  const Array value = call.scalar_tensor("s", call.dtype());
  copy_into(call.output(), value);
}

void arange(Call& call) {
  const DType dtype = call.dtype();
  require(dtype != DType::Bool, "it does not make bool");
  // Each dtype is counted in a wider one.
  const DType wide = dtype == DType::Float32 ? DType::Float64 : working_dtype(dtype);
  const Array start = call.has("start") ? call.scalar("start", wide) : Array(0);
  const Array step = call.has("step") ? call.scalar("step", wide) : Array(1);
  support_only(item(step).to_double() != 0, "its rounding to integers is not covered");
  const Array index = Array::count(call.machine(), call.sizes());
  map_into(call.output(), Function::AddProduct, wide, start, step, index);
}

/// The second half counts down from the end, so that both ends are exact.
void linspace(Call& call) {
  const DType dtype = call.dtype();
  support_only(category(dtype) == Category::Floating, "its rounding to integers is not covered");
  const std::int64_t steps = call.integer("steps");
  const Array start = filled(call.machine(), dtype, {}, call.scalar("start", dtype));
  const Array end = call.scalar("end", dtype);
  if (steps == 1) return call.give(start);
  const Array step = (end - start) / (steps - 1);
  const Array index = Array::count(call.machine(), {steps});
  call.give(where(index < steps / 2, start + step * index, end - step * index.flipped(0)));
}

void eye(Call& call) {
  const Array rows = Array::count(call.machine(), {call.integer("n"), 1});
  const Array columns = Array::count(call.machine(), {call.integer("m", call.integer("n"))});
  map_into(call.output(), Function::Equal, DType::Int64, rows, columns);
}

/// The kernel's function is LessEqual for the lower triangle and Less for the upper.
Array triangle(const Call& call, std::int64_t rows, std::int64_t columns, std::int64_t diagonal) {
  if (call.function() == Function::LessEqual) {
    return lower_triangle(call.machine(), rows, columns, diagonal);
  }
  return equals(lower_triangle(call.machine(), rows, columns, std::max(diagonal, -rows) - 1), 0);
}

void triangle_part(Call& call) {
  const Array self = call.self();
  const Array mask = triangle(call, self.size(-2), self.size(-1), call.integer("diagonal"));
  select_into(call.output(), mask, self, 0);
}

void triangle_indices(Call& call) {
  const std::int64_t columns = call.integer("col");
  const Array places =
      positions_of(triangle(call, call.integer("row"), columns, call.integer("offset")));
  const Array out = call.output();
  map_into(out.selected(0, 0), Function::FloorDivide, DType::Int64, places, columns);
  map_into(out.selected(0, 1), Function::Remainder, DType::Int64, places, columns);
}

void literal(Call& call) {
  Tensor data = Tensor::zeros(call.dtype(), call.sizes());
  std::int64_t index = 0;
  for_each_leaf(call.arguments().first(1), [&](const Datum& number) { data.set(index++, number); });
  copy_into(call.output(), Array::over(call.machine(), data));
}

constexpr std::array kFactories = std::to_array<Kernel>({
    {"zeros zeros_like new_zeros zero empty.memory_format empty_strided empty_like new_empty",
     zeros},
    {"ones ones_like new_ones", ones},
    {"full full_like new_full fill.Scalar fill.Tensor", full},
    {"scalar_tensor", scalar_tensor},
    {"reknit.tensor", literal},
    {"arange arange.start arange.start_step", arange},
    {"linspace", linspace},
    {"eye eye.m", eye},
    {"tril", triangle_part, Function::LessEqual},
    {"triu", triangle_part, Function::Less},
    {"tril_indices", triangle_indices, Function::LessEqual},
    {"triu_indices", triangle_indices, Function::Less},
});

}  // namespace

Array lower_triangle(Machine& machine, std::int64_t rows, std::int64_t columns,
                     std::int64_t diagonal) {
  const Array last = Array::count(machine, {rows, 1}) + std::min(diagonal, columns);
  return map(Function::LessEqual, Array::count(machine, {columns}), last);
}

std::span<const Kernel> factory_kernels() { return kFactories; }

}  // namespace reknit::engine::eval
