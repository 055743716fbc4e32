#include "engine/rewrite/limits.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/rewrite/firing.h"

namespace reknit::engine {

std::vector<std::string> Limits::notes(const Graph& graph) const {
  std::vector<std::string> sentences;
  for (auto [cause, nodes] : reached_) {
    std::erase_if(nodes, [&](NodeId node) { return !graph.is_live(node); });
    std::ranges::sort(nodes);
    const auto count = std::ranges::unique(nodes).begin() - nodes.begin();
    if (count == 0) continue;
    sentences.push_back(fmt::format(
        "`{}` stopped at {}{}, for the limit {}", cause.first, label_of(nodes.front(), graph),
        count == 1 ? "" : fmt::format(" and {} more", count - 1), cause.second));
  }
  return sentences;
}

}  // namespace reknit::engine
