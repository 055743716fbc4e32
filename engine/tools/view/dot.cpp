#include <fmt/core.h>

#include "engine/graph/boost_view.h"
#include "engine/tools/view/drawing.h"
#include "engine/tools/view/picture.h"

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

constexpr std::string_view kDotOpening = R"(digraph program {
graph [fontname=monospace, ranksep=0.3];
node [shape=box, style="rounded,filled", fillcolor=white, fontname=monospace, fontsize=11];
)";

std::string attributes_of(const Graph& graph, NodeId node, NodePrinter& printer) {
  const auto [title, detail] = caption_of(graph, node, printer);
  return fmt::format(R"(label="{}{}{}"{})", as_label(title), detail.empty() ? "" : "\\n",
                     as_label(detail), graph.is_call(node) ? "" : R"(, fillcolor="#e8eef7")");
}

/// The statements for a block's nodes and edges, and the brace that closes them.
std::string dot_body(const Program& program, BlockId block, NodePrinter& printer) {
  const Graph& graph = program.graph;
  const DataflowView view(graph);
  std::string text;
  for (const NodeId node : graph.nodes(block))
    text += fmt::format("{} [{}];\n", node.index(), attributes_of(graph, node, printer));
  for (const NodeId node : graph.nodes(block)) {
    for (auto [edge, end] = in_edges(node, view); edge != end; ++edge)
      text += fmt::format("{}->{} ;\n", source(*edge, view).index(), node.index());
  }
  return text + "}\n";
}

/// A cluster for each sheet. No edge joins two, so Graphviz lays each out by itself.
std::string dot_in_sheets(const Program& program) {
  NodePrinter printer(program);
  std::string text = std::string(kDotOpening) + "pack=16; packmode=array_i1;\n";
  std::size_t number = 0;
  for (const Sheet& sheet : cut_into_sheets(program.graph)) {
    text += fmt::format("subgraph cluster_{} {{\nlabel=\"{}\"; color=gray;\n", ++number,
                        as_label(printer.spell(Datum::of(sheet.block))));
    const auto id = [&](NodeId node) { return fmt::format("s{}n{}", number, node.index()); };
    for (const NodeId node : sheet.borrowed) {
      text += fmt::format("{} [{}, style=\"rounded,dashed\"];\n", id(node),
                          attributes_of(program.graph, node, printer));
    }
    for (const NodeId node : sheet.nodes)
      text += fmt::format("{} [{}];\n", id(node), attributes_of(program.graph, node, printer));
    for (const auto& [producer, user] : sheet.edges)
      text += fmt::format("{} -> {};\n", id(producer), id(user));
    text += "}\n";
  }
  return text + "}\n";
}

}  // namespace
}  // namespace picture

std::string print_dot(const Program& program) {
  const Graph& graph = program.graph;
  NodePrinter printer(program);
  std::string text(picture::kDotOpening);
  for (const BlockId block : graph.live_blocks()) {
    if (block == Graph::kMain) continue;
    text += fmt::format("subgraph cluster_{} {{\nlabel=\"{}\";\n{}{} -> {} [style=dashed];\n",
                        block.index(), picture::as_label(printer.spell(Datum::of(block))),
                        picture::dot_body(program, block, printer), graph.block(block).last.index(),
                        graph.block(block).parent.index());
  }
  return text + picture::dot_body(program, Graph::kMain, printer);
}

std::string draw_svg(const Program& program) {
  // In one piece, a transformer of 300 calls takes 0.1 s, and one of 4,000 more than 20 s.
  constexpr std::size_t kMostInOnePiece = 700;
  const bool is_large = program.graph.call_count() > kMostInOnePiece;
  return picture::run_dot("svg", is_large ? picture::dot_in_sheets(program) : print_dot(program));
}

}  // namespace reknit::engine
