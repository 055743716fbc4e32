#include "engine/passes/fold/margin.h"

#include <algorithm>
#include <cmath>

#include "engine/eval/recipe.h"
#include "engine/ops/rounding.h"

namespace reknit::engine {

bool has_margin(const Program& program, NodeId step, FunctionRef<bool(const Datum&)> is_inexact) {
  Recipe recipe(program);
  GraphBuilder& builder = recipe.builder();
  Evaluator evaluator({.processor = Processor::Cpu});
  const Arguments original = program.graph.arguments(step);
  std::vector<Datum> arguments(original.begin(), original.end());
  for (Datum& argument : arguments) {
    if (!argument.is_value()) continue;
    argument = recipe.copy(argument.id());
    if (!argument.is_tensor()) return false;
  }
  std::vector<Datum> maxima;
  Precision coarsest = precision_of(DType::Float64);
  for (const Datum& value : recipe.values()) {
    if (!value.is_tensor() || !is_float(value) || value.type().numel() == 0) continue;
    maxima.push_back(
        builder.call("aten.amax.default", {builder.call("aten.abs.default", {value})}));
    coarsest = std::max(coarsest, precision_of(value.type().dtype),
                        [](Precision a, Precision b) { return a.epsilon < b.epsilon; });
  }
  double margin = coarsest.least_normal;
  const std::vector<double> magnitudes = recipe.elements(maxima, evaluator);
  for (const double magnitude : magnitudes) {
    if (!std::isfinite(magnitude)) return false;
    margin = std::max(margin, std::sqrt(coarsest.epsilon) * magnitude);
  }

  std::vector<Datum> corners;
  for (unsigned signs = 0; signs < 4; ++signs) {
    std::vector<Datum> moved = arguments;
    for (std::size_t i = 0; i < std::min<std::size_t>(moved.size(), 2); ++i) {
      if (!is_inexact(original[i])) continue;
      const Datum shift = Datum::real(((signs >> i) & 1U) != 0 ? margin : -margin);
      moved[i] = builder.call("aten.add.Tensor", {moved[i], shift});
    }
    corners.push_back(builder.call(program.graph.op(step), moved));
  }
  const std::vector<double> all = recipe.elements(corners, evaluator);
  const auto count = static_cast<std::ptrdiff_t>(all.size() / corners.size());
  return !magnitudes.empty() && !all.empty() &&
         std::equal(all.begin() + count, all.end(), all.begin());
}

}  // namespace reknit::engine
