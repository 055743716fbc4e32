#pragma once

#include <optional>
#include <vector>

#include "engine/graph/graph.h"

namespace reknit::engine {

struct SubgraphCall {
  Control control = Control::Cond;
  std::vector<BlockId> blocks;
  std::vector<Datum> operands;  // One for each input of each block.
};

/// Absent for a node that has no subgraph, or calls it in a way that is not known.
std::optional<SubgraphCall> subgraph_call(const Graph& graph, NodeId node);

/// The place of an input among those of its block.
std::size_t input_position(const Graph& graph, ValueId input);

/// Whether subgraphs see an operand as it is. A loop's last list holds those that never change.
bool passes_through(const Graph& graph, NodeId holder, const SubgraphCall& call,
                    std::size_t position);

/// Whether ops in `block` may run in another dtype than their operands have.
bool is_autocast(const Graph& graph, BlockId block);

}  // namespace reknit::engine
