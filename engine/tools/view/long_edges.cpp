#include <algorithm>
#include <limits>
#include <numeric>

#include "engine/tools/view/drawing.h"

namespace reknit::engine::picture {

std::vector<std::size_t> rows_passed(std::size_t boxes, std::span<const Edge> edges) {
  // Each box goes as high as its operands allow, and then down to its first user.
  std::vector<std::size_t> highest(boxes);
  for (const auto& [from, to] : edges) highest[to] = std::max(highest[to], highest[from] + 1);
  constexpr std::size_t kUnread = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> lowest(boxes, kUnread);
  const auto row = [&](std::size_t box) {
    return lowest[box] == kUnread ? highest[box] : lowest[box];
  };
  for (std::size_t i = edges.size(); i-- > 0;) {
    const auto [from, to] = edges[i];
    lowest[from] = std::min(lowest[from], row(to) - 1);
  }

  std::vector<std::size_t> lengths;
  lengths.reserve(edges.size());
  for (const auto& [from, to] : edges) lengths.push_back(row(to) - row(from) - 1);
  return lengths;
}

void cut_long_edges(Sheet& sheet) {
  const std::vector<std::size_t> lengths = rows_passed(sheet.box_count(), sheet.edges);
  std::vector<std::size_t> shortest_first(lengths.size());
  std::iota(shortest_first.begin(), shortest_first.end(), 0);
  std::ranges::stable_sort(shortest_first, {}, [&](std::size_t edge) { return lengths[edge]; });

  const std::size_t allowance = most_rows_passed(sheet.nodes.size());
  std::size_t total = 0;
  for (const std::size_t edge : shortest_first) {
    total += lengths[edge];
    if (total <= allowance) continue;
    std::size_t& from = sheet.edges[edge].from;
    sheet.borrowed.push_back(sheet.node_in(from));
    from = sheet.box_count() - 1;
  }
}

}  // namespace reknit::engine::picture
