#pragma once

#include "engine/analysis/alias_analysis.h"
#include "engine/analysis/layout_demand.h"
#include "engine/rewrite/gate/node_delta.h"
#include "engine/support/function_ref.h"

// When sure strides may take the place of ones that are only recorded.

namespace reknit::engine {

/// Whether strides decide at most if a call raises, and never what it gives or who sees a write.
bool only_raises(const Graph& graph, const AliasAnalysis& aliases, NodeId node);

/// Where strides have become sure, a call that might raise on them has been inferred again, and
/// holds for every input. This finds a call of which that cannot be said.
NodeId unsettled_user(const Graph& graph, const AliasAnalysis& aliases, LayoutDemand& demand,
                      NodeDelta& delta, ValueId value,
                      FunctionRef<bool(const Datum&)> will_be_sure);

}  // namespace reknit::engine
