#pragma once

#include <span>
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

/// Between two boxes, by their positions.
struct Edge {
  std::size_t from;
  std::size_t to;
};

/// A stretch of one block that is laid out by itself. The time that `dot` takes grows much faster
/// than a graph does, and sheets keep the total linear. Its boxes are `nodes`, then `borrowed`.
struct Sheet {
  BlockId block;
  std::vector<NodeId> nodes;
  /// Stand-ins for producers that are on other sheets, or far up on this one. A node may have many.
  std::vector<NodeId> borrowed;
  std::vector<Edge> edges;  // In the order of their users.

  std::size_t box_count() const { return nodes.size() + borrowed.size(); }
  NodeId node_in(std::size_t box) const {
    return box < nodes.size() ? nodes[box] : borrowed[box - nodes.size()];
  }
};

/// Whether `dot` is about as quick with the whole graph as with its sheets.
bool fits_in_one_piece(const Graph& graph);

/// Every live node is among the `nodes` of one sheet; an input on the first that reads it. Cuts go
/// where few values cross. Only the first few operands of a very wide call are borrowed.
std::vector<Sheet> cut_into_sheets(const Graph& graph);

/// For each edge, how many rows of boxes it passes. `dot` works as hard for each of those as for a
/// box, and its own rows give no greater total. The edges are in the order of their users.
std::vector<std::size_t> rows_passed(std::size_t boxes, std::span<const Edge> edges);

/// The total that the edges among so many nodes may pass. Transformers have one or two rows for
/// each node. With 13, one of 330 nodes takes 30 times as long.
constexpr std::size_t most_rows_passed(std::size_t nodes) { return 100 + (2 * nodes); }

/// Lets the longest edges start at stand-ins, until the others keep to that total.
void cut_long_edges(Sheet& sheet);

/// One SVG document that shows so many of Graphviz's, each below the one before.
std::string stack_drawings(std::string_view documents, std::size_t count);

/// What `dot -T<format>` makes of `graphs`. Throws Error if it is missing or fails.
std::string run_dot(std::string_view format, std::string_view graphs);

}  // namespace reknit::engine::picture
