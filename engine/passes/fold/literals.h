#pragma once

#include "engine/passes/fold/state_dict.h"

namespace reknit::engine {

/// Makes state of each `tensor(...)` that a rule has emitted and `fold` has left. No file has that
/// op.
void store_literals(Rewriter& rewriter, StateDict& state_dict);

}  // namespace reknit::engine
