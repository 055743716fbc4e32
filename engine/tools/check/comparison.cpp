#include "engine/tools/check/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>

#include "engine/graph/traversal.h"
#include "engine/ops/effects.h"
#include "engine/tools/check/guards.h"
#include "engine/tools/check/hints.h"

namespace reknit::engine::check {
namespace {

template <class Visit>
void for_each_type(const Graph& graph, const Side& side, const Visit& visit) {
  for (const ValueId value : side.values) visit(graph.type(value));
  for (const NodeId node : side.nodes) {
    for (const Use& operand : graph.operands(node)) visit(operand.value().type());
  }
}

/// Whether a side does nothing to elements of this dtype but put them in other places.
bool only_moves(const Graph& graph, const Side& side, DType dtype) {
  bool moves = std::ranges::all_of(side.nodes, [&](NodeId node) {
    const Op& op = graph.op(node);
    const Arguments arguments = graph.arguments(node);
    // An index is data too.
    const bool indexed = op.position_of("index") && graph.operands(node).size() > 1;
    return !op.is(Trait::Mutating) && !indexed &&
           (aliasing(op, arguments) == Aliasing::View || proved(copies(op, arguments)));
  });
  for_each_type(graph, side, [&](const Type& type) {
    moves = moves && type.is_tensor() && type.dtype == dtype;
  });
  return moves;
}

bool labels_settle(const Graph& graph, const Side& before, const Side& after) {
  if (before.values.empty()) return false;
  const DType dtype = graph.type(before.values.front()).dtype;
  std::int64_t count = 0;
  for (const ValueId input : graph.block(Graph::kMain).inputs) {
    const Type& type = graph.type(input);
    count += element_count(type) * (category(type.dtype) == Category::Complex ? 2 : 1);
  }
  return holds_labels(dtype, count) && only_moves(graph, before, dtype) &&
         only_moves(graph, after, dtype);
}

std::vector<Fill> fills_for(bool is_approximate, bool labels_settle, std::size_t extra_rounds) {
  const Fill special = is_approximate ? Fill::Tame : Fill::Special;
  const std::array usual{Fill::Positive, Fill::Signed, special, special};
  std::vector<Fill> fills;
  // Labels grow large enough for a product of halves to overflow.
  if (!is_approximate || labels_settle) fills.push_back(Fill::Labels);
  fills.insert(fills.end(), usual.begin(), usual.end());
  for (std::size_t round = 1; round <= extra_rounds; ++round) fills.push_back(usual.at(round % 4));
  return fills;
}

/// That of the coarsest floats that a side computes with.
double coarsest_epsilon(const Graph& graph, const Side& side) {
  double epsilon = 0;
  for_each_type(graph, side, [&](const Type& type) {
    if (type.is_tensor()) epsilon = std::max(epsilon, epsilon_of(type.dtype));
  });
  return epsilon;
}

/// What rounding may change, in a result that is well conditioned.
double tolerance_for(const Tensor& result, double epsilon, double stated) {
  double scale = 1;
  for (std::int64_t i = 0, count = result.numel(); i < count; ++i) {
    const double magnitude = std::abs(result.get(i).to_double());
    if (std::isfinite(magnitude)) scale = std::max(scale, magnitude);
  }
  const bool is_half = epsilon > 1e-4;
  return scale * std::max(stated, epsilon * (is_half ? 8 : 128));
}

bool is_identical(const Datum& a, const Datum& b) {
  return a == b || (std::isnan(a.to_double()) && std::isnan(b.to_double()));
}

/// Reordered arithmetic can turn an infinity into NaN, so what is not finite counts as one value.
double distance_between(const Datum& a, const Datum& b) {
  const double x = a.to_double();
  const double y = b.to_double();
  if (!a.is(Datum::Kind::Float)) return a == b ? 0 : std::max(std::abs(x - y), 1.0);
  if (std::isfinite(x) && std::isfinite(y)) return std::abs(x - y);
  const bool opposite = std::isinf(x) && x == -y;
  return std::isfinite(x) || std::isfinite(y) || opposite ? std::numeric_limits<double>::infinity()
                                                          : 0;
}

Tensor tensor_of(const Contents& contents) {
  if (const auto* tensor = std::get_if<Tensor>(&contents)) return *tensor;
  const auto& scalar = std::get<Datum>(contents);
  Tensor tensor = Tensor::zeros(scalar.is(Datum::Kind::Float) ? DType::Float64 : DType::Int64, {});
  if (scalar.is_number()) tensor.set(0, scalar);
  return tensor;
}

}  // namespace

std::vector<NodeId> calls_behind(const Graph& graph, Arguments values,
                                 std::span<const NodeId> nodes) {
  std::vector<NodeId> roots(nodes.begin(), nodes.end());
  for (const Datum& value : values) roots.push_back(graph.producer(value.id()));
  std::vector<NodeId> calls = Traversal(graph).upstream(roots);
  std::erase_if(calls, [&](NodeId node) { return !graph.is_call(node); });
  std::ranges::sort(calls);  // Writes keep their order. Nothing has been moved, so ids give it.
  return calls;
}

Side side_of(const Graph& graph, Arguments values, std::span<const NodeId> effects) {
  Side side{.nodes = calls_behind(graph, values, effects)};
  for (const Datum& value : values) side.values.push_back(value.id());
  return side;
}

Comparer::Comparer(const dsl::Rule& rule, const Definitions& definitions)
    : decorators_(rule.decorators),
      keeps_state_(reads_data(rule)),
      definitions_(definitions),
      evaluator_({.processor = Processor::Cpu,
                  .threads = 1,
                  .memory_limit = 1U << 26U,
                  .definitions = &definitions}) {}

/// Whether no value on the way is NaN or infinite. A call that fails is for the comparison to find.
bool Comparer::stays_finite(const Graph& graph, Side side, const Inputs& inputs) {
  for (const NodeId node : side.nodes) {
    for (const Use& operand : graph.operands(node)) {
      if (category(operand.value().type().dtype) == Category::Floating)
        side.values.push_back(operand.value().id());
    }
  }
  return std::ranges::all_of(evaluate(graph, side, inputs).values, [](const Tensor& tensor) {
    return std::ranges::all_of(
        std::views::iota(std::int64_t{0}, tensor.numel()),
        [&](std::int64_t i) { return std::isfinite(tensor.get(i).to_double()); });
  });
}

Comparer::Results Comparer::evaluate(const Graph& graph, const Side& side, const Inputs& inputs) {
  Region region{.nodes = side.nodes, .given = inputs};
  for (const ValueId value : side.values) region.wanted.push_back({value, {}});
  for (const auto& [input, value] : side.stand_ins)
    std::ranges::find(region.given, input, &Region::Given::value)->value = value;
  Evaluation evaluation = evaluator_.evaluate(graph, region);
  if (!evaluation.failures.empty()) return {.failure = std::move(evaluation.failures.front())};
  Results results;
  for (const std::optional<Contents>& value : evaluation.values) {
    results.values.push_back(tensor_of(value.value_or(Datum())));
  }
  return results;
}

/// How far each element of a value moves when the inputs are off by a few roundings.
std::vector<double> Comparer::sensitivity(const Graph& graph, const Side& side,
                                          const Inputs& inputs, std::size_t value,
                                          const Tensor& usual) {
  constexpr int kSamples = 12;
  std::vector<double> moves(static_cast<std::size_t>(usual.numel()));
  Random random(0);
  for (int sample = 0; sample < kSamples; ++sample) {
    const Results results =
        evaluate(graph, side, perturbed(inputs, 4 * coarsest_epsilon(graph, side), random));
    for (std::size_t i = 0; i < moves.size() && !results.failure; ++i) {
      const auto at = static_cast<std::int64_t>(i);
      moves[i] = std::max(moves[i], distance_between(usual.get(at), results.values[value].get(at)));
    }
  }
  return moves;
}

std::optional<Difference> Comparer::find_difference(const Graph& graph, const Side& before,
                                                    Inputs inputs, const Results& old_results,
                                                    const Results& new_results) {
  for (std::size_t value = 0; value < old_results.values.size(); ++value) {
    const Tensor& a = old_results.values[value];
    const Tensor& b = new_results.values[value];
    if (a.sizes() != b.sizes()) return Difference{std::move(inputs), {}, value, 0, a, b};
    std::optional<double> tolerance;
    std::vector<double> moves;
    for (std::int64_t i = 0, count = a.numel(); i < count; ++i) {
      if (is_identical(a.get(i), b.get(i))) continue;
      if (!tolerance)
        tolerance = tolerance_for(a, coarsest_epsilon(graph, before), decorators_.tolerance);
      const double distance = distance_between(a.get(i), b.get(i));
      bool is_rounding = distance <= *tolerance;
      if (decorators_.approx && !is_rounding) {
        if (moves.empty()) moves = sensitivity(graph, before, inputs, value, a);
        is_rounding = distance <= *tolerance + (4 * moves[static_cast<std::size_t>(i)]);
      }
      if (decorators_.approx && is_rounding) continue;
      return Difference{std::move(inputs), {}, value, i, a, b, is_rounding && distance > 0};
    }
  }
  return std::nullopt;
}

Inputs Comparer::admissible(const Program& program, Inputs inputs) const {
  if (decorators_.finite) make_finite(inputs);
  if (keeps_state_) restore_state(program, inputs);
  return inputs;
}

Comparison Comparer::compare(const Program& program, const Side& before, const Side& after,
                             Random random, std::size_t extra_rounds) {
  const Graph& graph = program.graph;
  const bool settles = !keeps_state_ && offered_.empty() && labels_settle(graph, before, after);
  Comparison comparison;
  Inputs offered = offered_;
  for (const Fill fill : fills_for(decorators_.approx, settles, extra_rounds)) {
    Inputs inputs = admissible(
        program, offered.empty() ? fill_inputs(program, fill, random) : std::exchange(offered, {}));
    if (decorators_.finite && !stays_finite(graph, before, inputs)) continue;
    Results old_results = evaluate(graph, before, inputs);
    Results new_results = old_results.failure ? Results() : evaluate(graph, after, inputs);
    if (new_results.failure && new_results.failure->kind == EvalFailure::Kind::Raises) {
      comparison.difference = {.inputs = std::move(inputs), .raised = new_results.failure};
    } else if (old_results.failure || new_results.failure) {
      comparison.obstacle = std::move(old_results.failure ? old_results : new_results).failure;
      const NodeId node = comparison.obstacle->node;
      if (!can_evaluate(graph.op(node), graph.arguments(node), definitions_)) break;
      continue;
    } else {
      comparison.difference =
          find_difference(graph, before, std::move(inputs), old_results, new_results);
    }
    comparison.evaluated = true;
    comparison.settled = settles && fill == Fill::Labels;
    if (comparison.difference || comparison.settled) break;
  }
  return comparison;
}

}  // namespace reknit::engine::check
