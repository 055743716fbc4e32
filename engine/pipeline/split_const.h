#pragma once

#include <memory>
#include <vector>

#include "engine/graph/program.h"
#include "engine/support/function_ref.h"

// Folding that is left for later: the constant part of a program as a program of its own.

namespace reknit::engine {

class Pipeline;

/// Nodes and values of the main graph, each in the graph's order. A call with subgraphs belongs
/// whole or not at all.
struct ConstantPart {
  /// What is neither written nor kept. The rest of the program no longer holds it.
  std::vector<ValueId> state;
  /// The calls that the constant part runs,
  std::vector<NodeId> nodes;
  /// and those of them that the rest no longer does. One whose result is an output stays in both.
  std::vector<NodeId> moved;
  /// The state and the results of `moved` that the rest reads.
  std::vector<ValueId> edge;
};

/// Honours the pipeline's `keep` and `fold.skip`. A node for which `skip` holds is not constant.
/// The program changes only in that its calls get the schemas that rule files declare.
ConstantPart find_constant_part(const Pipeline& pipeline, Program& program,
                                FunctionRef<bool(NodeId)> skip);

/// Gives a program that has no user inputs and returns the edge. `program` then takes the edge as
/// its first user inputs.
std::unique_ptr<Program> split_off(const ConstantPart& part, Program& program);

}  // namespace reknit::engine
