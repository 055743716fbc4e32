#pragma once

#include <vector>

#include "engine/analysis/alias_analysis.h"

namespace reknit::engine {

/// How the memory of a value gets into `cond`s and loops. PyTorch's tools reject one whose operands
/// share memory, so no edit may make them.
struct ControlFlowUses {
  /// One that takes the value or a view of it, in any block; none if there is no such call.
  NodeId call;
  /// Whether only `cond`s take it, and as it is. Those can take it once where they took it twice.
  bool is_plain = true;
  /// The other tensors that are passed with it out of its own block.
  std::vector<ValueId> companions;
};

ControlFlowUses control_flow_uses(ValueId value, const Graph& graph, const AliasAnalysis& aliases);

}  // namespace reknit::engine
