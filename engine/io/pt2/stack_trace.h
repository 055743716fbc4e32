#pragma once

#include <string>

#include "engine/graph/program.h"

namespace reknit::engine::pt2 {

/// `model.py:12: return self.fc(x)`: the innermost line of the model that made a node, outside
/// `torch.nn` if there is one. Empty if the archive does not say.
std::string source_line(const Program& program, NodeId node);

}  // namespace reknit::engine::pt2
