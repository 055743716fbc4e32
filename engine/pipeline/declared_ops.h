#pragma once

#include <span>

#include "engine/graph/program.h"

namespace reknit::engine {

/// Gives the calls of unknown ops the schemas that rule files declare for them, so that rules can
/// match them and the gate knows their effects. A call that does not fit its schema stays unknown.
void adopt_declared_ops(Program& program, std::span<const Op* const> declared);

}  // namespace reknit::engine
