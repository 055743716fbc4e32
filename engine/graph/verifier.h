#pragma once

#include <string>
#include <vector>

#include "engine/graph/program.h"

namespace reknit::engine {

/// One line for each invariant that the program breaks; none if it is sound. It takes linear time,
/// and changes nothing but the table of types, which inference adds to.
std::vector<std::string> verify(Program& program);

}  // namespace reknit::engine
