#pragma once

#include <vector>

#include "engine/passes/fold/calculator.h"
#include "engine/rewrite/structural_edit.h"

// What constants mean for the calls that hold subgraphs.

namespace reknit::engine {

struct Branch {
  NodeId cond;
  BlockId taken;
};

/// The calls of `cond` whose predicate is known.
std::vector<Branch> decided_branches(const ConstantNodes& constants, Calculator& calculator,
                                     LastBits& last_bits);

/// Stops constants from passing through a call for nothing: those that no subgraph reads, that are
/// passed twice, or that a region only hands back. A region that is left empty goes. Returns
/// whether anything changed. It asks `constants` only what edits leave true.
bool trim_call(NodeId call, const ConstantNodes& constants, StructuralEdit& edits);

}  // namespace reknit::engine
