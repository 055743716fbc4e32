#include "engine/passes/fold/last_bits.h"

#include <algorithm>
#include <vector>

#include "engine/graph/subgraphs.h"
#include "engine/ops/rounding.h"

namespace reknit::engine {
namespace {

/// Walks backwards. It goes by storage class, so that a write counts for every view of its memory.
class DecisiveCalls {
 public:
  DecisiveCalls(const Graph& graph, const Storages& storages, Constants& constants)
      : graph_(graph),
        storages_(storages),
        constants_(constants),
        decides_(graph.value_capacity()) {}

  std::unordered_set<NodeId> find() && {
    scan(Graph::kMain);
    return std::move(found_);
  }

 private:
  static bool is_float(const Datum& value) {
    return value.is_tensor() ? category(value.type().dtype) >= Category::Floating
                             : value.is_value() && value.type().kind == Type::Kind::Float;
  }
  bool decides(const Datum& value) const {
    return is_float(value) && decides_[storages_.class_of(value.id()).index()];
  }
  void mark(const Datum& value) {
    if (is_float(value)) decides_[storages_.class_of(value.id()).index()] = true;
  }

  void scan(BlockId block) {
    for (NodeId node = graph_.block(block).last; node; node = graph_.previous(node)) {
      if (!graph_.is_call(node)) continue;
      if (const std::optional<SubgraphCall> call = subgraph_call(graph_, node)) {
        for (const BlockId inner : call->blocks) scan_subgraph(node, *call, inner);
      } else if (passes_bits_on(node)) {
        for (const Use& operand : graph_.operands(node)) mark(operand.value());
      }
    }
  }

  void scan_subgraph(NodeId node, const SubgraphCall& call, BlockId block) {
    const Arguments outputs = graph_.outputs(block);
    for (std::size_t i = 0; i < std::min(outputs.size(), graph_.results(node).size()); ++i) {
      if (decides(graph_.results(node)[i])) mark(outputs[i]);
    }
    scan(block);
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (decides(graph_.value(graph_.block(block).inputs[i]))) mark(call.operands[i]);
    }
  }

  bool passes_bits_on(NodeId node) {
    const Op& op = graph_.op(node);
    const Arguments arguments = graph_.arguments(node);
    const Arguments results = graph_.results(node);
    const bool steps = std::ranges::any_of(results, [&](const Datum& result) {
      return (graph_.is_used(result.id()) || op.is(Trait::Mutating)) &&
             is_step_of_floats(op, arguments, result.type());
    });
    if (!steps && std::ranges::none_of(results, [&](const Datum& x) { return decides(x); }))
      return false;
    if (op.is(Trait::ReadsNoData) && aliasing(op, arguments) == Aliasing::Fresh) return false;
    const bool is_exact = is_reproducible(op, arguments);
    const bool gives_floats = std::ranges::any_of(results, is_float);
    if (!is_exact && gives_floats) found_.insert(node);
    // What is written to is no constant to `Constants`, but may fold as a temporary.
    const auto may_fold = [&](const Use& operand) {
      const unsigned facts = storages_.facts(operand.value().id());
      return constants_.is_constant(operand.value().id()) ||
             (facts & (Storages::kWritten | Storages::kExternal)) == Storages::kWritten;
    };
    return steps || is_exact || op.is(Trait::Pointwise) || op.is(Trait::Mutating) ||
           std::ranges::all_of(graph_.operands(node), may_fold);
  }

  const Graph& graph_;
  const Storages& storages_;
  Constants& constants_;
  std::vector<bool> decides_;  // By the root of a class.
  std::unordered_set<NodeId> found_;
};

}  // namespace

std::unordered_set<NodeId> find_decisive_calls(const Graph& graph, const Storages& storages,
                                               Constants& constants) {
  return DecisiveCalls(graph, storages, constants).find();
}

}  // namespace reknit::engine
