#pragma once

#include "dsl/ir/builtins.h"
#include "engine/interpret/workspace.h"
#include "engine/types/datum.h"

// Python's functions of numbers. An unbound datum stands for what Python raises, and for an integer
// beyond 64 bits.

namespace reknit::engine {

/// `<<`, `>>`, `&` or `|`.
Datum on_bits(dsl::Builtin op, const Datum& a, const Datum& b);

/// `int`, `round`, `sqrt` and their kin.
Datum on_number(dsl::Builtin function, Arguments arguments, Workspace& workspace);

/// `torch.iinfo` or `torch.finfo`, as an object.
Datum limits_of(dsl::Builtin function, const Datum& dtype);

}  // namespace reknit::engine
