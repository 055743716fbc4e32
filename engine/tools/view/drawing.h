#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/io/text/text.h"

namespace reknit::engine::picture {

/// The two short lines in a node's box. They are printable, but not escaped for any format.
struct Caption {
  std::string title;   // The op, or a name that says as much.
  std::string detail;  // The result's type, and its name unless the title is that.
};

Caption caption_of(const Graph& graph, NodeId node, NodePrinter& printer);

/// Printable text of at most about `bytes`, which ends in an ellipsis if it was longer.
std::string clipped(std::string_view text, std::size_t bytes);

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

/// What `dot -T<format>` makes of `graphs`. Throws Error if it is missing or fails.
std::string run_dot(std::string_view format, std::string_view graphs);

}  // namespace reknit::engine::picture
