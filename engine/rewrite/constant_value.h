#pragma once

#include <vector>

#include "engine/interpret/workspace.h"
#include "engine/rewrite/rewriter.h"

namespace reknit::engine {

/// What `value` gives for a number, a constant that may be staged, or a list of those. The state that
/// it reads joins `consulted`. If it is unbound, the workspace has the refusal.
Datum constant_value(const Datum& constant, Rewriter& rewriter, Workspace& workspace,
                     std::vector<ValueId>& consulted);

}  // namespace reknit::engine
