#include "engine/rewrite/gate/settled_strides.h"

#include <algorithm>

#include "engine/ops/effects.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/infer/layout_flow.h"

namespace reknit::engine {

bool only_raises(const Graph& graph, const AliasAnalysis& aliases, NodeId node) {
  const Op& op = graph.op(node);
  if (!op.is(Trait::Aten) || op.is_any(Trait::SeesStorage, Trait::SeesStrides)) return false;
  const Arguments arguments = graph.arguments(node);
  if (op.is(Trait::Random) && !is_pure(op, arguments)) return false;
  if (!has_inference(op)) return aliasing(op, arguments) == Aliasing::Fresh;
  return op.is(Trait::StrictView) || !views_by_strides(op, arguments) ||
         (aliases.facts(graph.result(node).id()) & AliasAnalysis::kWritten) == 0;
}

NodeId unsettled_user(const Graph& graph, const AliasAnalysis& aliases, LayoutDemand& demand,
                      NodeDelta& delta, ValueId value,
                      FunctionRef<bool(const Datum&)> will_be_sure) {
  const auto is_settled = [&](NodeId user) {
    if (delta.is_removed(user)) return true;
    if (!only_raises(graph, aliases, user)) return false;
    const auto reads_sure = [&](const Use& operand) { return will_be_sure(operand.value()); };
    const auto is_harmless = [&](const Datum& result) {
      return will_be_sure(result) || !demand.of(result.id()).call;
    };
    return (!needs_strides(graph.op(user), graph.arguments(user)) ||
            std::ranges::all_of(graph.operands(user), reads_sure)) &&
           std::ranges::all_of(graph.results(user), is_harmless);
  };
  return demand.without(value, is_settled).call;
}

}  // namespace reknit::engine
