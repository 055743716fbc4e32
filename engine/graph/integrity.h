#pragma once

#include <string>
#include <vector>

#include "engine/graph/program.h"

namespace reknit::engine {

/// The faults in a program's links, ranks, uses and signature, or else those that `verify` finds.
std::vector<std::string> verify_thoroughly(Program& program);

}  // namespace reknit::engine
