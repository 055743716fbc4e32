#pragma once

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/json.h"
#include "engine/io/pt2/tags.h"
#include "engine/io/pt2/type_reader.h"

namespace reknit::engine::pt2 {

/// Fills the program's main block, and a block for each subgraph.
void read_graph(Json graph, const TagsByName& tags, TypeReader& types, Program& program,
                Archive& archive);

}  // namespace reknit::engine::pt2
