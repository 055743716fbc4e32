#pragma once

#include <vector>

#include "engine/graph/graph.h"

namespace reknit::engine::picture {

/// A stretch of one block that is laid out by itself. The time that `dot` takes grows much faster
/// than a graph does, above all with long edges, and sheets keep the total linear.
struct Sheet {
  BlockId block;
  std::vector<NodeId> nodes;
  std::vector<NodeId> borrowed;  // The producers of their operands that are on other sheets.
  std::vector<std::pair<NodeId, NodeId>> edges;
};

/// Every live node is among the `nodes` of one sheet; an input on the first that reads it. Cuts go
/// where few values cross. Only the first few operands of a very wide call are borrowed.
std::vector<Sheet> cut_into_sheets(const Graph& graph);

}  // namespace reknit::engine::picture
