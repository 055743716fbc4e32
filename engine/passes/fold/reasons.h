#pragma once

#include <string>
#include <vector>

#include "engine/passes/fold/plan.h"

namespace reknit::engine {

/// What the summary of a run says of the constant calls that a settled plan leaves.
std::vector<std::string> notes_on(const FoldPlan& plan);

/// Why `fold` leaves a call in the graph, as a clause; empty if it would not. It edits nothing, but
/// surveys the whole program, and computes what would fold.
std::string why_not_folded(Rewriter& rewriter, const FoldSettings& settings, NodeId node);

}  // namespace reknit::engine
