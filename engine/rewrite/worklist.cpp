#include "engine/rewrite/worklist.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace reknit::engine {

Worklist::Lane Worklist::add_lane() {
  lanes_.emplace_back();
  return lanes_.size() - 1;
}

[[gnu::noinline]] void Worklist::push(Lane lane, NodeId node, std::size_t extra_cost) {
  Queue& queue = lanes_[lane];
  queue.states.grow_to(graph_.node_capacity());
  State& state = queue.states[node];
  if (state.is_queued) return;
  state.is_queued = true;
  // A second visit is common, and keeps the order of a first.
  const auto level =
      std::max<std::size_t>(std::max<std::size_t>(state.visits, 1) - 1,
                            std::bit_width((width(node) + extra_cost) / (kWide + 1)));
  queue.levels[level].push_back(node);
  queue.occupied |= 1U << level;
}

std::optional<Worklist::Lane> Worklist::next_lane() const {
  const auto best = std::ranges::min_element(
      lanes_, {}, [](const Queue& queue) { return std::countr_zero(queue.occupied); });
  if (best == lanes_.end() || best->occupied == 0) return std::nullopt;
  return best - lanes_.begin();
}

std::vector<NodeId> Worklist::pop(Lane lane) {
  Queue& queue = lanes_[lane];
  std::vector<NodeId> nodes = std::exchange(queue.levels[std::countr_zero(queue.occupied)], {});
  queue.occupied &= queue.occupied - 1;
  std::erase_if(nodes, [&](NodeId node) {
    State& state = queue.states[node];
    state.is_queued = false;
    if (state.visits < kLevels) ++state.visits;
    return !graph_.is_live(node);
  });
  const auto comes_first = [&](NodeId a, NodeId b) { return graph_.comes_first(a, b); };
  // Edits mostly go one way or the other along the graph.
  if (!std::ranges::is_sorted(nodes, comes_first)) std::ranges::reverse(nodes);
  if (!std::ranges::is_sorted(nodes, comes_first)) std::ranges::sort(nodes, comes_first);
  return nodes;
}

}  // namespace reknit::engine
