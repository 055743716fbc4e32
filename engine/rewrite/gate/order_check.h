#pragma once

#include <vector>

#include "engine/analysis/alias_analysis.h"
#include "engine/rewrite/gate/node_delta.h"

namespace reknit::engine {

/// The part of the gate for a firing whose new nodes must wait for an operand that is made after a
/// value that they replace. What reads that value in between has to move behind them.
class OrderCheck {
 public:
  OrderCheck(const Graph& graph, const AliasAnalysis& aliases, const Firing& firing,
             NodeDelta& delta)
      : graph_(graph), aliases_(aliases), firing_(firing), delta_(delta) {}

  /// Whether the readers can move, if the new nodes go before `position`.
  Decline check(NodeId position);
  void reset() { postponed_.clear(); }
  /// In their order, after a check that passed.
  const std::vector<NodeId>& postponed() const { return postponed_; }

 private:
  bool can_move(NodeId reader, NodeId position) const;
  bool meets_unknown_call(NodeId position) const;

  const Graph& graph_;
  const AliasAnalysis& aliases_;
  const Firing& firing_;
  NodeDelta& delta_;
  std::vector<NodeId> postponed_;
};

}  // namespace reknit::engine
