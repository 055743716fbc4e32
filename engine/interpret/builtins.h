#pragma once

#include "engine/interpret/interpreter.h"

namespace reknit::engine {

/// Applies an operator, a function or an attribute. Unbound if the arguments do not suit it, or if
/// a lookup fails.
Datum apply_builtin(dsl::Builtin builtin, Arguments arguments, const Program& program,
                    RuleHost& host, Workspace& workspace);

}  // namespace reknit::engine
