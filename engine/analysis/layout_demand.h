#pragma once

#include <vector>

#include "engine/analysis/alias_analysis.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

/// Who depends on the strides of each value, at any distance. It decides whether a value may get
/// other strides where those are not known, and so cannot be followed forwards.
///
/// It is worked out when it is first asked. Edits keep it safe but not precise.
class LayoutDemand {
 public:
  struct Demand {
    NodeId call;    // One that might raise, write elsewhere or give other values.
    NodeId output;  // One whose strides would change.
  };

  LayoutDemand(const Graph& graph, const AliasAnalysis& aliases)
      : graph_(graph), aliases_(aliases) {}

  Demand of(ValueId value);
  /// What would be left of it without some of the value's users.
  Demand without(ValueId value, FunctionRef<bool(NodeId user)> goes);

  void forget() { is_known_ = false; }
  void placed(NodeId node) {
    if (is_known_) add_own_demand(node);
  }
  void replacing(ValueId old_value, ValueId new_value) {
    if (is_known_) raise(new_value, of(old_value));
  }

 private:
  Demand own_demand(NodeId node) const;
  void add_own_demand(NodeId node);
  void raise(ValueId value, Demand demand);

  const Graph& graph_;
  const AliasAnalysis& aliases_;
  bool is_known_ = false;
  IdVector<ValueId, Demand> demands_;
  std::vector<ValueId> pending_;
};

}  // namespace reknit::engine
