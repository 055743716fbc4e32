#pragma once

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/json.h"
#include "engine/io/pt2/layout.h"
#include "engine/io/pt2/tags.h"
#include "engine/io/pt2/type_reader.h"

// The steps of reading an archive, in their order.

namespace reknit::engine::pt2 {

/// Fills the program's main block, and a block for each subgraph.
void read_graph(Json graph, const TagsByName& tags, TypeReader& types, Program& program,
                Archive& archive);

/// Fills the archive's configs, and takes the payloads that only this program has out of the
/// entries that pass through.
void read_payloads(const Parts& parts, Archive& archive);

/// Reads what each input and output of the main graph is for. The payloads must have been read.
void read_signature(Json signature, Program& program, Archive& archive);

/// Reads `module_call_graph`, and notes what will tell whether its signatures outlast a rewrite.
void read_module_calls(Json entries, const Program& program, Archive& archive);

}  // namespace reknit::engine::pt2
