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

Obstacle Cut::obstacle(NodeId node) const {
  const auto kept = kept_.find(node);
  return kept == kept_.end() ? constants_.obstacle(node) : kept->second;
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

void Cut::keep(NodeId node, Obstacle obstacle) {
  mark(node, obstacle);
  settle();
}

void Cut::mark(NodeId node, Obstacle obstacle) {
  if (obstacle == Obstacle::None || !goes(node)) return;
  kept_[node] = obstacle;
  pending_.push_back(node);
}

void Cut::need(const Datum& value, NodeId user) {
  const NodeId producer = graph_.producer(value.id());
  mark(producer, goes(producer) ? objection(value, user) : Obstacle::None);
  if (goes(producer) && needed_.insert(value.id()).second) mark(producer, veto_(value.id()));
}

Obstacle Cut::objection(const Datum& value, NodeId user) const {
  if (!value.is_tensor() || !value.type().is_static()) return Obstacle::NoStaticTensor;
  if (constants_.is_exposed(value.id())) return Obstacle::Output;
  const ConstantNodes::Temporary* temporary = constants_.temporary_of(value.id());
  if (temporary != nullptr && !graph_.precedes(temporary->last_write, user))
    return Obstacle::ReadBetweenWrites;
  if (!constants_.is_observed(value.id())) return Obstacle::None;

  const Storages& storages = constants_.storages();
  const Op& op = graph_.op(user);
  const bool passes_on = std::ranges::any_of(graph_.results(user), [&](const Datum& result) {
    return storages.class_of(result.id()) == storages.class_of(value.id());
  });
  return passes_on || op.is(Trait::SeesStorage) || op.is(Trait::Opaque) || !graph_.is_call(user)
             ? Obstacle::Observed
             : Obstacle::None;
}

void Cut::settle() {
  while (!pending_.empty()) {
    const NodeId node = pending_.back();
    pending_.pop_back();
    constants_.for_each_temporary(node, [&](const ConstantNodes::Temporary& temporary) {
      if (!kept_temporaries_.insert(&temporary).second) return;
      for (const NodeId other : temporary.nodes) mark(other, Obstacle::SharesTemporary);
    });
    for (const Use& operand : graph_.operands(node)) need(operand.value(), node);
  }
}

}  // namespace reknit::engine
