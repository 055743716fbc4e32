#pragma once

#include <string>
#include <vector>

#include "engine/graph/program.h"

namespace reknit::engine {

/// The calls whose arguments do not fit their ops, or whose types are not those that inference
/// gives.
std::vector<std::string> verify(Program& program);

std::string describe_fault(const Graph& graph, NodeId node, std::string_view text);

}  // namespace reknit::engine
