#pragma once

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/json.h"

namespace reknit::engine::pt2 {

/// Reads what each input and output of the main graph is for. The payloads must have been read.
void read_signature(Json signature, Program& program, Archive& archive);

}  // namespace reknit::engine::pt2
