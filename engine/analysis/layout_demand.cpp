#include "engine/analysis/layout_demand.h"

#include "engine/ops/infer/layout_flow.h"

namespace reknit::engine {
namespace {

LayoutDemand::Demand joined(LayoutDemand::Demand a, LayoutDemand::Demand b) {
  return {a.call ? a.call : b.call, a.output ? a.output : b.output};
}

}  // namespace

LayoutDemand::Demand LayoutDemand::of(ValueId value) {
  if (!std::exchange(is_known_, true)) {
    demands_.truncate(0);
    demands_.grow_to(graph_.value_capacity());
    for (const BlockId block : graph_.live_blocks()) {
      for (const NodeId node : graph_.nodes(block)) add_own_demand(node);
    }
  }
  return demands_.contains(value) ? demands_[value] : Demand();
}

LayoutDemand::Demand LayoutDemand::without(ValueId value, FunctionRef<bool(NodeId)> goes) {
  Demand left;
  for (const UseId use : graph_.uses(value)) {
    const NodeId user = graph_.user(use);
    if (goes(user)) continue;
    left = joined(left, own_demand(user));
    for (const Datum& result : graph_.results(user)) {
      if (!result.is_tensor()) continue;
      for_each_layout_source(graph_.op(user), graph_.arguments(user), result.type(),
                             [&](const Datum& source) {
                               if (source.id() == value) left = joined(left, of(result.id()));
                             });
    }
  }
  return left;
}

LayoutDemand::Demand LayoutDemand::own_demand(NodeId node) const {
  // The call that holds a subgraph passes its outputs on to ops of any kind.
  if (!graph_.is_call(node))
    return graph_.block_of(node) == Graph::kMain ? Demand{.output = node} : Demand{.call = node};
  const Op& op = graph_.op(node);
  const Arguments arguments = graph_.arguments(node);
  // Whether `reshape` copies decides who sees a write.
  const auto is_written = [&] {
    return (aliases_.facts(graph_.result(node).id()) & AliasAnalysis::kWritten) != 0;
  };
  const bool depends =
      needs_strides(op, arguments) || (views_by_strides(op, arguments) && is_written());
  return {.call = depends ? node : NodeId()};
}

void LayoutDemand::add_own_demand(NodeId node) {
  if (graph_.operands(node).empty()) return;
  const Demand demand = own_demand(node);
  if (!demand.call && !demand.output) return;
  for (const Use& operand : graph_.operands(node)) {
    if (operand.value().is_tensor()) raise(operand.value().id(), demand);
  }
}

/// Each value is raised at most twice, so all calls together take linear time.
void LayoutDemand::raise(ValueId value, Demand demand) {
  demands_.grow_to(graph_.value_capacity());
  for (pending_ = {value}; !pending_.empty();) {
    const ValueId raised = pending_.back();
    pending_.pop_back();
    Demand& known = demands_[raised];
    if ((known.call || !demand.call) && (known.output || !demand.output)) continue;
    known = joined(known, demand);
    const NodeId node = graph_.producer(raised);
    if (!graph_.is_call(node)) continue;
    for_each_layout_source(graph_.op(node), graph_.arguments(node), graph_.type(raised),
                           [&](const Datum& source) { pending_.push_back(source.id()); });
  }
}

}  // namespace reknit::engine
