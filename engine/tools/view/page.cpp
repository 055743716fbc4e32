// The data of the HTML page, which page.js draws. Text from the model reaches the page only as
// strings in JSON, and Graphviz sees nothing but numbers.

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "engine/io/pt2/pt2.h"
#include "engine/support/json_writer.h"
#include "engine/tools/explain/trace.h"
#include "engine/tools/view/drawing.h"
#include "engine/tools/view/picture.h"

namespace reknit::engine {
namespace picture {
namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;
constexpr std::string_view kDataMark = "{{data}}";
constexpr std::size_t kLongestLine = 600;

class PageWriter {
 public:
  PageWriter(Program& program, const Pipeline& pipeline)
      : program_(program), graph_(program.graph), tracer_(program, pipeline) {}

  std::string data() && {
    const std::string title = std::filesystem::path(program_.path).filename();
    json_.begin("title").text(clipped(title, kLongestLine));
    pane("before");
    json_.key("edits").begin_list();
    tracer_.run([&](const Edit& edit) { add(edit); });
    json_.end_list();
    pane("after");
    return json_.end_object().take();
  }

 private:
  void pane(std::string_view key) {
    const std::vector<Sheet> sheets = cut_into_sheets(graph_);
    widths_.grow_to(graph_.node_capacity());
    json_.key(key).begin("calls").integer(static_cast<std::int64_t>(graph_.call_count()));
    json_.key("sheets").begin_list();
    std::string graphs;
    for (const Sheet& sheet : sheets) {
      json_.begin("graph").text(tracer_.printer().spell(Datum::of(sheet.block)));
      json_.key("nodes").begin_list();
      for (const NodeId node : sheet.nodes) add(node);
      json_.end_list().end_object();
      graphs += skeleton(sheet);
    }
    json_.end_list().key("layout").text(run_dot("plain", graphs)).end_object();
  }

  void add(NodeId node) {
    // In inches, for the sizes of the monospaced type in page.css.
    constexpr double kTitleCharacter = 0.1;
    constexpr double kDetailCharacter = 0.085;
    constexpr double kPadding = 0.2;
    const auto [title, detail] = caption_of(graph_, node, tracer_.printer());
    widths_[node] = kPadding + std::max(kTitleCharacter * static_cast<double>(title.size()),
                                        kDetailCharacter * static_cast<double>(detail.size()));
    json_.begin("id").integer(node.index()).key("call").boolean(graph_.is_call(node));
    json_.key("title").text(title).key("detail").text(detail);
    json_.key("line").text(clipped(tracer_.printer().line(node), kLongestLine));
    json_.key("source").text(clipped(source_line(program_, node), kLongestLine)).end_object();
  }

  void add(const Edit& edit) {
    const auto ids = [&](std::string_view key, std::span<const NodeId> nodes) {
      json_.key(key).begin_list();
      for (const NodeId node : nodes) json_.integer(node.index());
      json_.end_list();
    };
    std::vector<NodeId> heirs;
    for (const Replacement& replacement : edit.replacements) {
      if (replacement.new_value.is_value())
        heirs.push_back(graph_.producer(replacement.new_value.id()));
    }
    for (const Tagging& tagging : edit.tags) heirs.push_back(graph_.producer(tagging.value));
    json_.begin("rule").text(edit.name).key("count").integer(static_cast<std::int64_t>(edit.count));
    ids("removed", edit.removed);
    ids("added", edit.added);
    ids("heirs", heirs);
    json_.key("diff").text(tracer_.diff(edit)).end_object();
  }

  /// A sheet in Graphviz's language, as empty boxes of the right sizes. The whole part of a box's
  /// name is its node.
  std::string skeleton(const Sheet& sheet) const {
    std::string text =
        "digraph {ranksep=0.3; nodesep=0.12; nslimit=4; mclimit=0.5;"
        " node [shape=box, label=\"\", fixedsize=true, height=0.5]; edge [arrowhead=none];\n";
    const auto name = [&](std::size_t box) {
      return fmt::format("{}.{}", sheet.node_in(box).index(), box);
    };
    for (std::size_t box = 0; box < sheet.box_count(); ++box)
      text += fmt::format("{} [width={:.2f}];\n", name(box), widths_[sheet.node_in(box)]);
    for (const auto& [from, to] : sheet.edges)
      text += fmt::format("{} -> {};\n", name(from), name(to));
    return text + "}\n";
  }

  const Program& program_;
  const Graph& graph_;
  Tracer tracer_;
  JsonWriter json_;
  IdVector<NodeId, double> widths_;
};

}  // namespace
}  // namespace picture

std::string draw_comparison(Program& program, const Pipeline& pipeline) {
  using picture::kDataMark;
  using picture::kPage;
  const std::size_t mark = kPage.find(kDataMark);
  std::string page(kPage.substr(0, mark));
  // Only a `<` can end a script element, and in JSON it stands only in strings.
  for (const char c : picture::PageWriter(program, pipeline).data())
    c == '<' ? page += "\\u003c" : page += c;
  return page += kPage.substr(mark + kDataMark.size());
}

}  // namespace reknit::engine
