#include <fmt/format.h>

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

/// A graph for each sheet. As clusters of one graph they would take quadratic time.
std::string dot_of_sheets(const Program& program, std::span<const Sheet> sheets) {
  NodePrinter printer(program);
  std::string text;
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    const Sheet& sheet = sheets[i];
    text += fmt::format("{}id=sheet{};\n", kDotOpening, i);
    if (i == 0 || sheets[i - 1].block != sheet.block) {
      text += fmt::format("labelloc=t; label=\"{}\";\n",
                          as_label(printer.spell(Datum::of(sheet.block))));
    }
    for (std::size_t box = 0; box < sheet.box_count(); ++box) {
      text += fmt::format("{} [{}{}];\n", box,
                          attributes_of(program.graph, sheet.node_in(box), printer),
                          box < sheet.nodes.size() ? "" : R"(, style="rounded,dashed")");
    }
    for (const auto& [from, to] : sheet.edges) text += fmt::format("{} -> {};\n", from, to);
    text += "}\n";
  }
  return text;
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
  using namespace picture;
  if (fits_in_one_piece(program.graph)) return run_dot("svg", print_dot(program));
  const std::vector<Sheet> sheets = cut_into_sheets(program.graph);
  return stack_drawings(run_dot("svg", dot_of_sheets(program, sheets)), sheets.size());
}

}  // namespace reknit::engine
