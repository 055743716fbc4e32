#pragma once

#include <unordered_set>

#include "engine/analysis/alias_analysis.h"
#include "engine/rewrite/gate/node_delta.h"

namespace reknit::engine {

/// The part of the gate that keeps what a tensor is beside its elements: an object with hooks, a
/// value that autograd has saved, a view that may be written to.
class AutogradCheck {
 public:
  AutogradCheck(const Program& program, const AliasAnalysis& aliases, const Firing& firing,
                NodeDelta& delta);

  bool has_write_backs() const { return !written_back_.empty(); }

  /// Whether each tensor that a call acts on as an object keeps its users and its gradient.
  Decline check_identities() const;
  /// The same for outputs, on which the caller may act so, as it does after a graph break.
  Decline check_outputs();
  /// Whether a write that autograd allowed, by the program or by its caller, is still allowed.
  Decline check_writes(const Replacement& replacement);

 private:
  /// Where a value's views lead back to.
  struct Base {
    ValueId value;
    bool through_multi_view = false;
  };

  bool is_differentiable_output(const Datum& value) const;
  Base base_of(ValueId value) const;
  bool is_saved_by_producer(ValueId base) const;
  bool is_saved_by_reader(ValueId base);

  const Program& program_;
  const Graph& graph_;
  const AliasAnalysis& aliases_;
  const Firing& firing_;
  NodeDelta& delta_;
  std::unordered_set<ValueId> written_back_;  // The inputs that outputs are copied into.
};

}  // namespace reknit::engine
