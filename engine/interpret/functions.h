#pragma once

#include "dsl/ir/expr.h"
#include "engine/interpret/workspace.h"

namespace reknit::engine {

/// Applies an operator or a function that knows nothing of the graph. Unbound if the arguments do
/// not suit it, or if a lookup fails.
Datum apply_function(dsl::Builtin function, Arguments arguments, Workspace& workspace);

}  // namespace reknit::engine
