#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "engine/passes/fold/constant_nodes.h"

namespace reknit::engine {

/// Divides the constant calls into those that go and those that stay. Its *edge* is the values that
/// are made by the former and read by the rest of the program, where a tensor that outlives the
/// call will stand for each. It starts as far downstream as it can be, and only moves upstream.
class Cut {
 public:
  /// Asked once of each value that would otherwise be on the edge.
  using Veto = std::function<NotFoldedReason(ValueId)>;

  Cut(const ConstantNodes& constants, Veto veto);

  bool goes(NodeId node) const {
    return constants_.contains(node) && graph_.is_call(node) &&
           kept_.at(node) == NotFoldedReason::Varies;
  }
  NotFoldedReason reason(NodeId node) const;
  bool is_edge(ValueId value) const { return needed_.at(value) && goes(graph_.producer(value)); }
  /// Block by block and in order.
  std::vector<ValueId> edge() const;

  /// Makes a call stay, and with it those whose results it needs and that cannot be on the edge.
  void keep(NodeId node, NotFoldedReason reason);

 private:
  void mark(NodeId node, NotFoldedReason reason);
  void need(const Datum& value, NodeId user);
  NotFoldedReason conflict(const Datum& value, NodeId user) const;
  void settle();

  const ConstantNodes& constants_;
  const Graph& graph_;
  Veto veto_;
  SparseTable<NodeId, NotFoldedReason> kept_;  // Varies, the default, if it is not.
  std::unordered_set<const ConstantNodes::Temporary*> kept_temporaries_;
  SparseTable<ValueId, bool> needed_;
  std::vector<NodeId> pending_;
};

}  // namespace reknit::engine
