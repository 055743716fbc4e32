#pragma once

#include <cstdint>
#include <vector>

#include "engine/rewrite/firing.h"

namespace reknit::engine {

/// What some nodes cost in data movement.
struct Movement {
  Size bytes;
  std::size_t join_operands = 0;
  std::size_t nodes = 0;
};

/// Which nodes a firing would add and remove, worked out without touching the graph.
class NodeDelta {
 public:
  NodeDelta(const Graph& graph, const Firing& firing) : graph_(graph), firing_(firing) {}

  /// Call when the firing's replacements have changed.
  void update();

  /// The staged nodes that a replacement needs, in order.
  const PlainVector<NodeId>& added() const { return added_; }
  /// Whether nothing would use a matched node, so that it goes. A matched in-place op counts as if
  /// it had no effect, and so does a call that fills buffers which nothing would read afterwards.
  bool is_removed(NodeId node);

  /// Whether a node is new or matched.
  bool takes_part(NodeId node);

  /// Where a copy is in doubt, the added nodes are taken to make it and the removed ones not to.
  Movement cost_added() const;
  Movement cost_removed();

 private:
  struct Tally {
    std::uint32_t epoch = 0;  // The tally is of a matched node if this is current.
    std::uint32_t uses = 0;   // That would be left.
  };

  void find_removed();
  bool fills_in_vain(NodeId writer, std::span<const ValueId> replaced);
  Tally* tally_of(NodeId node);

  const Graph& graph_;
  const Firing& firing_;
  PlainVector<NodeId> added_;
  IdVector<NodeId, bool> needed_;  // From the first staged node on. All false between updates.

  bool counted_ = false;  // Most firings never ask what is removed.
  std::uint32_t epoch_ = 0;
  IdVector<NodeId, Tally> tallies_;
  std::vector<NodeId> removed_;
};

}  // namespace reknit::engine
