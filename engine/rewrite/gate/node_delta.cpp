#include "engine/rewrite/gate/node_delta.h"

#include <algorithm>

#include <boost/container/small_vector.hpp>

#include "engine/ops/effects.h"

namespace reknit::engine {
namespace {

Movement movement_of(const Graph& graph, std::span<const NodeId> nodes, bool in_doubt) {
  Movement total{.nodes = nodes.size()};
  for (const NodeId node : nodes) {
    const Op& op = graph.op(node);
    if (op.is(Trait::Join)) total.join_operands += graph.operands(node).size();
    const Truth copying = copies(op, graph.arguments(node));
    if (refuted(copying) || (!proved(copying) && !in_doubt)) continue;
    for (const Datum& result : graph.results(node)) total.bytes += result.type().bytes();
  }
  return total;
}

}  // namespace

void NodeDelta::update() {
  counted_ = false;
  added_.clear();
  const std::size_t first = firing_.start.nodes;
  if (graph_.node_capacity() == first) return;
  needed_.grow_to(graph_.node_capacity() - first);
  const auto need = [&](ValueId value) {
    if (firing_.is_new(value)) needed_[NodeId(graph_.producer(value).index() - first)] = true;
  };
  for (const Replacement& replacement : firing_.replacements) need(replacement.new_value.id());
  for (std::size_t i = graph_.node_capacity() - first; i-- > 0;) {
    if (!std::exchange(needed_[NodeId(i)], false)) continue;
    added_.push_back(NodeId(first + i));
    if (i == 0) break;
    for (const Use& operand : graph_.operands(added_.back())) need(operand.value().id());
  }
  std::ranges::reverse(added_);
}

NodeDelta::Tally* NodeDelta::tally_of(NodeId node) {
  return tallies_.contains(node) && tallies_[node].epoch == epoch_ ? &tallies_[node] : nullptr;
}

void NodeDelta::find_removed() {
  if (std::exchange(counted_, true)) return;
  ++epoch_;
  tallies_.grow_to(firing_.start.nodes);
  boost::container::small_vector<NodeId, 16> matched;
  for (const NodeId node : firing_.matched) {
    if (tally_of(node) != nullptr) continue;
    tallies_[node] = {epoch_, graph_.use_count(node)};
    matched.push_back(node);
  }
  const auto adjust = [&](ValueId value, std::ptrdiff_t change) {
    if (Tally* tally = tally_of(graph_.producer(value)))
      tally->uses += static_cast<std::uint32_t>(change);
  };
  boost::container::small_vector<ValueId, 4> replaced;
  for (const auto& [old_value, new_value] : firing_.replacements) {
    const auto uses = graph_.uses(old_value.id());
    adjust(old_value.id(), -std::distance(uses.begin(), uses.end()));
    adjust(new_value.id(), 1);
    replaced.push_back(old_value.id());
  }
  for (const NodeId node : added_) {
    for (const Use& operand : graph_.operands(node)) adjust(operand.value().id(), 1);
  }

  // Users come after producers, so one pass from the end settles every node.
  std::ranges::sort(replaced);
  std::ranges::sort(matched, [&](NodeId a, NodeId b) { return graph_.precedes(b, a); });
  removed_.clear();
  for (const NodeId node : matched) {
    const bool droppable =
        is_pure(graph_.op(node), graph_.arguments(node)) || is_in_place(graph_, node) ||
        (fills_buffers(graph_, node) && fills_in_vain(node, {replaced.data(), replaced.size()})) ||
        std::ranges::count(firing_.deleted, node) != 0;
    if (!droppable) tallies_[node].uses = 1;
    if (tallies_[node].uses != 0) continue;
    removed_.push_back(node);
    for (const Use& operand : graph_.operands(node)) {
      if (!std::ranges::binary_search(replaced, operand.value().id()))
        adjust(operand.value().id(), -1);
    }
  }
}

/// The calls after it are settled by now. Those ahead of it must have made no view of a buffer.
[[gnu::noinline]] bool NodeDelta::fills_in_vain(NodeId writer, std::span<const ValueId> replaced) {
  const auto is_private = [&](NodeId node) {
    return graph_.is_call(node) &&
           aliasing(graph_.op(node), graph_.arguments(node)) == Aliasing::Fresh;
  };
  const auto is_dropped = [&](const Datum& buffer) {
    const auto is_read_by = [&](NodeId node) {
      return std::ranges::count(graph_.operands(node), buffer, &Use::value) != 0;
    };
    const bool is_replaced = std::ranges::binary_search(replaced, buffer.id());
    const auto is_indifferent = [&](UseId use) {
      const NodeId user = graph_.user(use);
      if (user == writer) return true;
      if (graph_.precedes(user, writer)) return !is_replaced && is_private(user);
      const Tally* tally = tally_of(user);
      return is_replaced || (tally != nullptr && tally->uses == 0);
    };
    return is_private(graph_.producer(buffer.id())) && std::ranges::none_of(added_, is_read_by) &&
           std::ranges::count(firing_.replacements, buffer, &Replacement::new_value) == 0 &&
           std::ranges::all_of(graph_.uses(buffer.id()), is_indifferent);
  };
  bool in_vain = true;
  for_each_written(graph_, writer,
                   [&](const Datum& buffer) { in_vain = in_vain && is_dropped(buffer); });
  return in_vain;
}

bool NodeDelta::is_removed(NodeId node) {
  find_removed();
  const Tally* tally = tally_of(node);
  return tally != nullptr && tally->uses == 0;
}

bool NodeDelta::takes_part(NodeId node) {
  find_removed();
  return firing_.is_new(node) || tally_of(node) != nullptr;
}

Movement NodeDelta::cost_added() const { return movement_of(graph_, added_, true); }

Movement NodeDelta::cost_removed() {
  find_removed();
  return movement_of(graph_, removed_, false);
}

}  // namespace reknit::engine
