#include "engine/passes/fold/last_bits.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/graph/subgraphs.h"
#include "engine/ops/rounding.h"
#include "engine/passes/fold/recipe.h"

namespace reknit::engine {
namespace {

bool is_float(const Datum& value) {
  return value.is_tensor() ? category(value.type().dtype) >= Category::Floating
                           : value.is_value() && value.type().kind == Type::Kind::Float;
}

/// Whether a monotone step of constants gives the same if its inexact operands are off, either way,
/// by half the digits of the largest float that they are made from.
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

/// Walks backwards. It goes by storage class, so that a write counts for every view of its memory.
class DecisiveCalls {
 public:
  explicit DecisiveCalls(Rewriter& rewriter)
      : program_(rewriter.program()),
        graph_(program_.graph),
        aliases_(rewriter.aliases()),
        constants_(rewriter.constants()),
        reaches_(graph_.value_capacity()),
        inexact_(graph_.value_capacity()) {}

  std::unordered_set<NodeId> find() && {
    scan(Graph::kMain);
    return std::move(found_);
  }

 private:
  /// How far back from a step the last bits count.
  enum class Reach : std::uint8_t { None, ToLayer, Anywhere };

  Reach reach_of(const Datum& value) const {
    return is_float(value) ? reaches_[aliases_.class_of(value.id()).index()] : Reach::None;
  }
  void mark(const Datum& value, Reach reach) {
    if (is_float(value))
      reaches_[aliases_.class_of(value.id()).index()] = std::max(reach, reach_of(value));
  }

  bool is_inexact(const Datum& value) const {
    return is_float(value) && inexact_[value.id().index()];
  }

  void scan(BlockId block) {
    for (const NodeId node : graph_.nodes(block)) {
      // The input of a subgraph may be the result of anything.
      const bool inexact =
          graph_.is_call(node)
              ? !is_reproducible(graph_.op(node), graph_.arguments(node)) ||
                    std::ranges::any_of(graph_.operands(node),
                                        [&](const Use& x) { return is_inexact(x.value()); })
              : block != Graph::kMain;
      for (const Datum& result : graph_.results(node)) inexact_[result.id().index()] = inexact;
    }
    for (NodeId node = graph_.block(block).last; node; node = graph_.previous(node)) {
      if (!graph_.is_call(node)) continue;
      if (const std::optional<SubgraphCall> call = subgraph_call(graph_, node)) {
        for (const BlockId inner : call->blocks) scan_subgraph(node, *call, inner);
      } else if (const Reach reach = reach_behind(node); reach != Reach::None) {
        for (const Use& operand : graph_.operands(node)) mark(operand.value(), reach);
      }
    }
  }

  void scan_subgraph(NodeId node, const SubgraphCall& call, BlockId block) {
    const Arguments outputs = graph_.outputs(block);
    for (std::size_t i = 0; i < std::min(outputs.size(), graph_.results(node).size()); ++i) {
      mark(outputs[i], reach_of(graph_.results(node)[i]));
    }
    scan(block);
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      mark(call.operands[i], reach_of(graph_.value(graph_.block(block).inputs[i])));
    }
  }

  /// What a call passes on to its operands.
  Reach reach_behind(NodeId node) {
    const Op& op = graph_.op(node);
    const Arguments arguments = graph_.arguments(node);
    const Arguments results = graph_.results(node);
    const bool steps = std::ranges::any_of(results, [&](const Datum& result) {
      return (graph_.is_used(result.id()) || op.is(Trait::Mutating)) &&
             is_step_of_floats(op, arguments, result.type());
    });
    Reach reach = Reach::None;
    if (steps) reach = is_rounding_step(op) ? Reach::Anywhere : Reach::ToLayer;
    for (const Datum& result : results) reach = std::max(reach, reach_of(result));
    if (reach == Reach::None || (steps && is_safe_step(node)) ||
        (op.is(Trait::ReadsNoData) && aliasing(op, arguments) == Aliasing::Fresh)) {
      return Reach::None;
    }
    const bool is_exact = is_reproducible(op, arguments);
    const bool gives_floats = std::ranges::any_of(results, is_float);
    if (!is_exact && gives_floats) found_.insert(node);
    // What is written to is no constant to `Constants`, but may fold as a temporary.
    const auto may_fold = [&](const Use& operand) {
      const unsigned facts = aliases_.facts(operand.value().id());
      return constants_.is_constant(operand.value().id()) ||
             (facts & (AliasAnalysis::kWritten | AliasAnalysis::kExternal)) ==
                 AliasAnalysis::kWritten;
    };
    const bool is_layer = !steps && !is_exact && !op.is(Trait::Pointwise) &&
                          !op.is(Trait::Mutating) &&
                          !std::ranges::all_of(graph_.operands(node), may_fold);
    return is_layer && reach == Reach::ToLayer ? Reach::None : reach;
  }

  bool is_safe_step(NodeId node) {
    const std::span<const Use> operands = graph_.operands(node);
    const auto inexact = [&](const Datum& value) { return is_inexact(value); };
    return is_monotone_step(graph_.op(node), graph_.result(node).type()) &&
           std::ranges::any_of(operands, inexact, &Use::value) &&
           constants_.is_constant(graph_.result(node).id()) && has_margin(program_, node, inexact);
  }

  const Program& program_;
  const Graph& graph_;
  const AliasAnalysis& aliases_;
  Constants& constants_;
  std::vector<Reach> reaches_;  // By the root of a class.
  std::vector<bool> inexact_;   // By value: it follows from a call that may round differently.
  std::unordered_set<NodeId> found_;
};

}  // namespace

bool LastBits::are_decisive(NodeId call) {
  const Graph& graph = rewriter_.graph();
  if (is_reproducible(graph.op(call), graph.arguments(call))) return false;
  for (; !has_steps_ && nodes_seen_ < graph.node_capacity(); ++nodes_seen_) {
    const NodeId node(nodes_seen_);
    has_steps_ =
        graph.is_live(node) && std::ranges::any_of(graph.results(node), [&](const Datum& result) {
          return is_step_of_floats(graph.op(node), graph.arguments(node), result.type());
        });
  }
  if (has_steps_ && std::exchange(revision_, rewriter_.revision()) != rewriter_.revision())
    decisive_ = DecisiveCalls(rewriter_).find();
  return decisive_.contains(call);
}

}  // namespace reknit::engine
