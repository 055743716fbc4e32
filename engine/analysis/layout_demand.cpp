#include "engine/analysis/layout_demand.h"

#include "engine/ops/infer/layout_flow.h"

namespace reknit::engine {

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

void LayoutDemand::add_own_demand(NodeId node) {
  if (graph_.operands(node).empty()) return;
  const Op& op = graph_.op(node);
  const Arguments arguments = graph_.arguments(node);
  Demand demand = {.call = node};
  if (!graph_.is_call(node)) {
    // The call that holds a subgraph passes its outputs on to ops of any kind.
    if (graph_.block_of(node) == Graph::kMain) demand = {.output = node};
  } else if (!needs_strides(op, arguments)) {
    // Whether `reshape` copies decides who sees a write.
    const auto is_written = [&] {
      return (aliases_.facts(graph_.result(node).id()) & AliasAnalysis::kWritten) != 0;
    };
    if (!views_by_strides(op, arguments) || !is_written()) return;
  }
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
    known = {known.call ? known.call : demand.call, known.output ? known.output : demand.output};
    const NodeId node = graph_.producer(raised);
    if (!graph_.is_call(node)) continue;
    for_each_layout_source(graph_.op(node), graph_.arguments(node), graph_.type(raised),
                           [&](const Datum& source) { pending_.push_back(source.id()); });
  }
}

}  // namespace reknit::engine
