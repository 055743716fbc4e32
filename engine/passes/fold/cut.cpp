#include "engine/passes/fold/cut.h"

#include <algorithm>

namespace reknit::engine {

Cut::Cut(const ConstantNodes& constants, Veto veto)
    : constants_(constants), graph_(constants.graph()), veto_(std::move(veto)) {
  for (const NodeId node : constants.candidates()) {
    for (const Datum& result : graph_.results(node)) {
      for (const UseId use : graph_.uses(result.id())) {
        if (!constants.contains(graph_.user(use))) need(result, graph_.user(use));
      }
    }
  }
  settle();
}

NotFoldedReason Cut::reason(NodeId node) const {
  return kept_.at(node) == NotFoldedReason::Varies ? constants_.reason(node) : kept_.at(node);
}

std::vector<ValueId> Cut::edge() const {
  std::vector<ValueId> values;
  for (const NodeId node : constants_.candidates()) {
    for (const Datum& result : graph_.results(node)) {
      if (is_edge(result.id())) values.push_back(result.id());
    }
  }
  return values;
}

void Cut::keep(NodeId node, NotFoldedReason reason) {
  mark(node, reason);
  settle();
}

void Cut::mark(NodeId node, NotFoldedReason reason) {
  if (reason == NotFoldedReason::None || !goes(node)) return;
  kept_[node] = reason;
  pending_.push_back(node);
}

void Cut::need(const Datum& value, NodeId user) {
  const NodeId producer = graph_.producer(value.id());
  mark(producer, goes(producer) ? conflict(value, user) : NotFoldedReason::None);
  if (goes(producer) && !std::exchange(needed_[value.id()], true))
    mark(producer, veto_(value.id()));
}

NotFoldedReason Cut::conflict(const Datum& value, NodeId user) const {
  if (!value.is_tensor() || !value.type().is_static()) return NotFoldedReason::NoStaticTensor;
  if (constants_.is_exposed(value.id())) return NotFoldedReason::Output;
  const ConstantNodes::Temporary* temporary = constants_.temporary_of(value.id());
  if (temporary != nullptr && !graph_.precedes(temporary->last_write, user))
    return NotFoldedReason::ReadBetweenWrites;
  if (!constants_.is_observed(value.id())) return NotFoldedReason::None;

  const AliasAnalysis& aliases = constants_.aliases();
  const Op& op = graph_.op(user);
  const bool passes_on = std::ranges::any_of(graph_.results(user), [&](const Datum& result) {
    return aliases.class_of(result.id()) == aliases.class_of(value.id());
  });
  return passes_on || op.is(Trait::SeesStorage) || op.is(Trait::Opaque) || !graph_.is_call(user)
             ? NotFoldedReason::Observed
             : NotFoldedReason::None;
}

void Cut::settle() {
  while (!pending_.empty()) {
    const NodeId node = pending_.back();
    pending_.pop_back();
    constants_.for_each_temporary(node, [&](const ConstantNodes::Temporary& temporary) {
      if (!kept_temporaries_.insert(&temporary).second) return;
      for (const NodeId other : temporary.nodes) mark(other, NotFoldedReason::SharesTemporary);
    });
    for (const Use& operand : graph_.operands(node)) need(operand.value(), node);
  }
}

}  // namespace reknit::engine
