#pragma once

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/json.h"

namespace reknit::engine::pt2 {

/// Reads `module_call_graph`, and notes what will tell whether its signatures outlast a rewrite.
void read_module_calls(Json entries, const Program& program, Archive& archive);

}  // namespace reknit::engine::pt2
