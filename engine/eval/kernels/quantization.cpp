#include "engine/eval/kernels/kernels.h"

// Between reals and the integers of an affine grid.

namespace reknit::engine::eval {
namespace {

void quantize(Call& call) {
  const Array x = widened_real(call.self());
  require(x.dtype == DType::Float32, "it does not take float64");
  require(call.real("scale") != 0, "the scale is 0");
  const DType stored = call["dtype"].as_dtype();
  require(stored != DType::Int64 && category(stored) == Category::Integer,
          "the dtype holds no quantized values");
  for (const std::string_view bound : {"quant_min", "quant_max"}) {
    require(item(cast(call.array(bound), stored)) == call[bound], "a bound does not fit the dtype");
  }
  const Array steps = map(Function::Round, x * (1 / call.real("scale")));
  call.give(
      clamped(steps + call.real("zero_point"), call.real("quant_min"), call.real("quant_max")));
}

void dequantize(Call& call) {
  require(call["dtype"] == Datum::of(call.self().dtype), "the tensor has another dtype");
  const DType dtype = call.dtype();
  const Array steps = widened_real(cast(call.self(), dtype)) - call.real("zero_point");
  call.give(widened(cast(steps, dtype)) * call.real("scale"));
}

constexpr std::array kQuantizations = std::to_array<Kernel>({
    {"quantized_decomposed.quantize_per_tensor.default", quantize},
    {"quantized_decomposed.dequantize_per_tensor.default", dequantize},
});

}  // namespace

std::span<const Kernel> quantization_kernels() { return kQuantizations; }

}  // namespace reknit::engine::eval
