#pragma once

#include <span>

#include "dsl/sema/library.h"
#include "engine/interpret/interpreter.h"
#include "engine/tools/check/comparison.h"

namespace reknit::engine::check {

/// The calls that `values` and `nodes` depend on, with those nodes, in the order in which they run.
std::vector<NodeId> calls_behind(const Graph& graph, Arguments values,
                                 std::span<const NodeId> nodes = {});

/// The side that computes `values` and runs `assertions`. Declared ops give way to their bodies,
/// which `interpreter` stages in the graph.
Side side_of(Program& program, Arguments values, std::span<const NodeId> assertions,
             const dsl::Library& library, Interpreter& interpreter);

}  // namespace reknit::engine::check
