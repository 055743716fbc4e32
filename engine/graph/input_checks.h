#pragma once

#include "engine/graph/program.h"

namespace reknit::engine {

/// Pins the asserts on a dtype that follows from a user input's. The recorded types prove them, but
/// only because nothing else rejects an input of another dtype. Pins too the calls that are there
/// to convert such an input, or to follow a module that is converted.
void pin_input_checks(Program& program);

}  // namespace reknit::engine
