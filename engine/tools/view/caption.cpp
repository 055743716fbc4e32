#include <fmt/format.h>

#include "engine/support/utf8.h"
#include "engine/tools/view/drawing.h"

namespace reknit::engine::picture {

std::string clipped(std::string_view text, std::size_t bytes) {
  std::string shown = printable(text);
  if (shown.size() <= bytes) return shown;
  while (!starts_character(shown[bytes])) --bytes;
  return shown.substr(0, bytes) + "…";
}

namespace {

/// The names of weights are long, and differ at their ends.
std::string last_part(const std::string& name) {
  constexpr std::size_t kKept = 18;
  if (name.size() <= kKept + 1) return name;
  std::size_t start = name.size() - kKept;
  while (start < name.size() && !starts_character(name[start])) ++start;
  return "…" + name.substr(start);
}

/// Whether a name such as `mul_12` already tells its op.
bool is_named_after(std::string_view name, const Op& op) {
  if (!name.starts_with(op.base)) return false;
  name.remove_prefix(op.base.size());
  return name.empty() || (name.size() > 1 && name[0] == '_' && name[1] != '_' &&
                          name.find_first_not_of("_0123456789") == std::string_view::npos);
}

}  // namespace

Caption caption_of(const Graph& graph, NodeId node, NodePrinter& printer) {
  constexpr std::size_t kWidest = 44;
  const Op& op = graph.op(node);
  const Arguments results = graph.results(node);
  if (results.empty()) return {graph.is_call(node) ? clipped(op.base, kWidest) : "return", ""};
  const std::string name = printer.spell(results.front());
  const std::string type = describe(results.front().type());
  if (!graph.is_call(node)) return {last_part(printable(name)), clipped(type, kWidest)};
  if (results.size() == 1 && op.short_name() == op.base && is_named_after(name, op))
    return {clipped(name, kWidest), clipped(type, kWidest)};
  const std::string detail = results.size() == 1
                                 ? fmt::format("{}: {}", clipped(name, kWidest / 2), type)
                                 : fmt::format("{} and {} more", name, results.size() - 1);
  return {clipped(op.short_name(), kWidest), clipped(detail, kWidest + (kWidest / 4))};
}

}  // namespace reknit::engine::picture
