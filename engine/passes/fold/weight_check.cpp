
#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "engine/eval/recipe.h"
#include "engine/ops/rounding.h"
#include "engine/passes/fold/calculator.h"

namespace reknit::engine {
namespace {

/// The greatest magnitude at each position along the first two dimensions of a constant. Empty if
/// it cannot be computed.
std::vector<double> magnitudes_of(const Program& program, const Datum& constant,
                                  Recipe::Width width, Evaluator& evaluator) {
  const Type& type = constant.type();
  if (!type.is_static() || type.numel() == 0) return {};
  Recipe recipe(program, width);
  const Datum absolute = recipe.builder().call("aten.abs.default", {recipe.copy(constant.id())});
  std::vector<Datum> maxima;
  for (std::size_t kept = 0; kept < 2 && type.rank() > 1; ++kept) {
    std::vector<Datum> others;
    for (std::size_t dim = 0; dim < type.rank(); ++dim) {
      if (dim != kept) others.push_back(Datum::integer(static_cast<std::int64_t>(dim)));
    }
    maxima.push_back(recipe.builder().call("aten.amax.default", {absolute, Datum::list(others)}));
  }
  if (maxima.empty()) maxima.push_back(absolute);
  return recipe.elements(maxima, evaluator);
}

class NewWeights final : public WeightCheck {
 public:
  NewWeights(FoldSettings settings, const Definitions& definitions, FallbackEvaluator* fallback)
      : settings_(std::move(settings)),
        calculator_(on_cpu(settings_.evaluator(definitions)), fallback) {}

  Decline check(const Program& program, const Firing& firing, std::span<const NodeId> constant,
                std::span<const NodeId> others) override {
    const Graph& graph = program.graph;
    std::unordered_set<ValueId> computed;
    for (const NodeId node : constant) {
      const Op& op = graph.op(node);
      // A dequantize is meant to stay.
      if (firing.policy.expects_folding && !op.is(Trait::Quantization) &&
          (settings_.skips(op) || !calculator_.can_compute(graph, node))) {
        return {.reason = Decline::Reason::Unfoldable, .op = &op};
      }
      const bool inherits = std::ranges::any_of(graph.operands(node), [&](const Use& operand) {
        return computed.contains(operand.value().id());
      });
      for (const Datum& result : graph.results(node)) {
        if (inherits || may_leave_range(op, graph.arguments(node), result.type()))
          computed.insert(result.id());
      }
    }
    if (computed.empty()) return {};

    // The weights are what the rest of the program gets to read.
    Decline decline;
    const auto judge = [&](const Datum& value, bool is_added) {
      if (!decline && value.is_tensor() && computed.contains(value.id()))
        decline = check_range(program, value, is_added);
    };
    for (const NodeId node : others) {
      const Arguments arguments = graph.arguments(node);
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        for_each_leaf(arguments.subspan(i, 1),
                      [&](const Datum& leaf) { judge(leaf, is_addend(graph.op(node), i)); });
      }
    }
    for (const Replacement& replacement : firing.replacements) judge(replacement.new_value, false);
    return decline;
  }

 private:
  static EvaluatorOptions on_cpu(EvaluatorOptions options) {
    options.processor = Processor::Cpu;
    return options;
  }

  /// Real weights have a few tiny elements, so it is whole rows and columns that are judged. What
  /// is only added loses nothing by being tiny, and may be infinite if it is so exactly.
  Decline check_range(const Program& program, const Datum& weight, bool is_added) {
    const Category kind = category(weight.type().dtype);
    if (kind != Category::Floating && kind != Category::Integer) return {};
    Evaluator& evaluator = calculator_.evaluator();
    const std::vector<double> stored =
        magnitudes_of(program, weight, Recipe::Width::Own, evaluator);
    const auto [least_normal, epsilon] = precision_of(weight.type().dtype);
    const Op* op = &program.graph.op(program.graph.producer(weight.id()));
    std::vector<double> exact;
    // Integers wrap, and a kernel refuses a number that does not fit.
    if (kind == Category::Integer || stored.empty()) {
      exact = magnitudes_of(program, weight, Recipe::Width::Double, evaluator);
      if (exact.empty() || exact == stored) return {};
      return {.reason = Decline::Reason::WeightOverflows, .op = op};
    }
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const bool is_finite = std::isfinite(stored[i]);
      if (is_finite && (is_added || stored[i] >= least_normal)) continue;
      if (exact.empty()) exact = magnitudes_of(program, weight, Recipe::Width::Double, evaluator);
      const double wanted = exact.empty() ? std::nan("") : exact[i];
      if (!is_finite && (!is_added || stored[i] != wanted))
        return {.reason = Decline::Reason::WeightOverflows, .op = op};
      if (is_finite && !(std::abs(stored[i] - wanted) <= epsilon * wanted))
        return {.reason = Decline::Reason::WeightUnderflows, .op = op};
    }
    return {};
  }

  FoldSettings settings_;
  Calculator calculator_;
};

}  // namespace

std::shared_ptr<WeightCheck> make_weight_check(FoldSettings settings,
                                               const Definitions& definitions,
                                               FallbackEvaluator* fallback) {
  return std::make_shared<NewWeights>(std::move(settings), definitions, fallback);
}

}  // namespace reknit::engine
