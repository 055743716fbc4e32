#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/graph/graph.h"

namespace reknit::engine {

/// The nodes that must be looked at again, with a lane for the rules and one for each pass.
///
/// A node waits longer the more a visit costs and the more often it has come back. So a chain of
/// cheap steps runs to its end before the hub or the wide node that each step touches is visited.
class Worklist {
 public:
  using Lane = std::size_t;
  /// A visit that costs more than so many operands is put off.
  static constexpr std::size_t kWide = 32;

  explicit Worklist(const Graph& graph) : graph_(graph) {}

  /// Among nodes of equal urgency, earlier lanes come first.
  Lane add_lane();

  /// `extra_cost` counts the operands that a visit reads besides the node's own.
  void push(Lane lane, NodeId node, std::size_t extra_cost = 0);
  bool holds(Lane lane, NodeId node) const {
    return lanes_[lane].states.contains(node) && lanes_[lane].states[node].is_queued;
  }

  /// The lane with the most urgent nodes; none if all are empty.
  std::optional<Lane> next_lane() const;
  bool empty(Lane lane) const { return lanes_[lane].occupied == 0; }
  /// Takes a lane's most urgent nodes, and gives those that are still live, in graph order.
  std::vector<NodeId> pop(Lane lane);

  std::size_t width(NodeId node) const {
    return graph_.operands(node).size() + graph_.results(node).size();
  }

 private:
  static constexpr std::uint8_t kLevels = 32;

  struct State {
    bool is_queued : 1 = false;
    std::uint8_t visits : 7 = 0;
  };
  struct Queue {
    IdVector<NodeId, State> states;
    std::array<std::vector<NodeId>, kLevels> levels;
    std::uint32_t occupied = 0;  // A bit for each level.
  };

  const Graph& graph_;
  std::vector<Queue> lanes_;
};

}  // namespace reknit::engine
