#pragma once

#include "engine/analysis/alias_analysis.h"
#include "engine/ops/infer/layout_flow.h"
#include "engine/rewrite/gate/node_delta.h"

namespace reknit::engine {

/// Proves that two values of a firing have the same strides, whatever those are, from how the
/// matched and the staged calls make them.
class LayoutEquality {
 public:
  LayoutEquality(const Graph& graph, const AliasAnalysis& aliases, const Firing& firing,
                 NodeDelta& delta)
      : graph_(graph), aliases_(aliases), firing_(firing), delta_(delta) {}

  bool holds(const Datum& old_value, const Datum& new_value);

 private:
  bool holds_at(const Datum& a, const Datum& b, int depth);
  bool are_alike(const Datum& a, const Datum& b, int depth);
  Datum origin_of(Datum value);
  bool is_of_class(Datum value, LayoutClass wanted) const;

  const Graph& graph_;
  const AliasAnalysis& aliases_;
  const Firing& firing_;
  NodeDelta& delta_;
};

/// Whether a view of `source`, which may be staged, shows the very elements that `view` does if its
/// type is `type`. The recorded strides say so for any others, unless they make elements overlap.
bool shows_same_elements(const Datum& view, Datum source, const Type& type, const Graph& graph,
                         const AliasAnalysis& aliases, const Firing& firing);

}  // namespace reknit::engine
