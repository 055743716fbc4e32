#pragma once

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/json.h"

namespace reknit::engine::pt2 {

/// Fills the program's state and outputs. Its graph and the archive's configs are read already.
void read_signature(Json graph_module, Program& program, Archive& archive);

}  // namespace reknit::engine::pt2
