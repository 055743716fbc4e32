#pragma once

#include <memory>
#include <span>

#include "engine/graph/program.h"

namespace reknit::engine {

/// A part of the main graph as a program of its own, with its subgraphs, state, tags and metadata.
/// `calls` are in order and read only `inputs` and each other. All types must be static.
std::unique_ptr<Program> excerpt(const Program& program, std::span<const ValueId> inputs,
                                 std::span<const NodeId> calls, std::span<const ValueId> outputs);

}  // namespace reknit::engine
