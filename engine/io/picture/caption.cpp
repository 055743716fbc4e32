#include "engine/io/picture/caption.h"

#include <fmt/core.h>

#include "dsl/excerpt.h"
#include "dsl/utf8.h"

namespace reknit::engine::picture {

std::string clipped(std::string_view text, std::size_t bytes) {
  std::string shown = dsl::printable(text);
  if (shown.size() <= bytes) return shown;
  while (!dsl::starts_character(shown[bytes])) --bytes;
  return shown.substr(0, bytes) + "…";
}

Caption caption_of(const Graph& graph, NodeId node, NodePrinter& printer) {
  constexpr std::size_t kWidest = 44;
  const Op& op = graph.op(node);
  const Arguments results = graph.results(node);
  if (results.empty()) return {graph.is_call(node) ? clipped(op.base, kWidest) : "return", ""};
  const std::string name = printer.spell(results.front());
  const std::string type = describe(results.front().type());
  if (!graph.is_call(node)) return {clipped(name, kWidest), clipped(type, kWidest)};
  const std::string detail = results.size() == 1
                                 ? fmt::format("{}: {}", clipped(name, kWidest / 2), type)
                                 : fmt::format("{} and {} more", name, results.size() - 1);
  const bool is_bare = op.space == "aten" || op.space.empty();
  return {clipped(is_bare ? op.base : op.space + '.' + op.base, kWidest),
          clipped(detail, kWidest + (kWidest / 4))};
}

}  // namespace reknit::engine::picture
