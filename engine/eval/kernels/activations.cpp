#include "engine/eval/kernels/kernels.h"

// The activations that clamp or choose. In the prelude they would choose by ATen's `where`, which
// keeps every bit and so is slower. Halves are computed in float32 and rounded once.

namespace reknit::engine::eval {
namespace {

using enum Function;

void relu(Call& call) {
  require(call.self().dtype != DType::Bool, "it does not take bool");
  map_into(call.output(), Max, call.self().dtype, call.self(), 0);
}

void hardtanh(Call& call) {
  const Array x = call.self();
  require(x.dtype != DType::Bool, "it does not take bool");
  if (!call.has("min_val")) return call.give(clamped(x, 0, 6));
  require(x.dtype != DType::UInt8 || std::min(call.real("min_val"), call.real("max_val")) > -1,
          "an unsigned tensor has no negative bound");
  call.give(clamped(x, call.scalar("min_val", x.dtype), call.scalar("max_val", x.dtype)));
}

void leaky_relu(Call& call) {
  const Array x = widened_real(call.self());
  call.give(where(x > 0, x, x * call.real("negative_slope")));
}

void elu(Call& call) {
  const Array x = widened_real(call.self());
  const double scale = call.real("scale");
  const Array below = map(Expm1, x * call.real("input_scale")) * (call.real("alpha") * scale);
  call.give(where(x < 0, below, x * scale));
}

void softplus(Call& call) {
  const Array x = widened_real(call.self());
  const Array scaled = x * call.real("beta");
  call.give(
      where(scaled > call.real("threshold"), x, map(Log1p, map(Exp, scaled)) / call.real("beta")));
}

constexpr std::array kActivations = std::to_array<Kernel>({
    {"relu", relu},
    {"hardtanh relu6", hardtanh},
    {"leaky_relu", leaky_relu},
    {"elu", elu},
    {"softplus", softplus},
});

}  // namespace

std::span<const Kernel> activation_kernels() { return kActivations; }

}  // namespace reknit::engine::eval
