#include <sstream>

#include <boost/graph/graphviz.hpp>
#include <boost/property_map/function_property_map.hpp>
#include <fmt/core.h>

#include "engine/graph/boost_view.h"
#include "engine/io/picture/caption.h"
#include "engine/io/picture/graphviz.h"
#include "engine/io/picture/picture.h"

namespace reknit::engine {
namespace picture {
namespace {

/// For the inside of a quoted label, where Graphviz expands both escapes and entities.
std::string as_label(std::string_view text) {
  std::string label;
  for (const char c : text) {
    if (c == '"' || c == '\\') label += '\\';
    label += c;
    if (c == '&') label += "amp;";
  }
  return label;
}

/// The statements for a block's nodes and edges, and the brace that closes them.
std::string dot_body(const Program& program, BlockId block, NodePrinter& printer) {
  const Graph& graph = program.graph;
  const auto write_node = [&](std::ostream& out, NodeId node) {
    const auto [title, detail] = caption_of(graph, node, printer);
    out << " [label=\"" << as_label(title) << (detail.empty() ? "" : "\\n") << as_label(detail)
        << (graph.is_call(node) ? "\"]" : R"(", fillcolor="#e8eef7"])");
  };
  std::ostringstream out;
  boost::write_graphviz(
      out, BlockView(graph, block), write_node, boost::default_writer(), boost::default_writer(),
      boost::make_function_property_map<NodeId>([](NodeId node) { return node.index(); }));
  // BGL writes a whole `digraph`, whose first line the caller replaces.
  const std::string text = std::move(out).str();
  return text.substr(text.find('\n') + 1);
}

}  // namespace
}  // namespace picture

std::string print_dot(const Program& program) {
  const Graph& graph = program.graph;
  NodePrinter printer(program);
  std::string text =
      "digraph program {\n"
      "graph [fontname=monospace, ranksep=0.3];\n"
      "node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=monospace, "
      "fontsize=11];\n";
  for (const BlockId block : graph.live_blocks()) {
    if (block == Graph::kMain) continue;
    text += fmt::format("subgraph cluster_{} {{\nlabel=\"{}\";\n{}{} -> {} [style=dashed];\n",
                        block.index(), picture::as_label(printer.spell(Datum::of(block))),
                        picture::dot_body(program, block, printer), graph.block(block).last.index(),
                        graph.block(block).parent.index());
  }
  return text + picture::dot_body(program, Graph::kMain, printer);
}

std::string draw_svg(const Program& program) { return picture::run_dot("svg", print_dot(program)); }

}  // namespace reknit::engine
