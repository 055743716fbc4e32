#include "engine/match/user_index.h"

#include <algorithm>
#include <utility>

namespace reknit::engine {

std::size_t UserIndex::count_uses(ValueId value) const {
  const NodeId producer = graph_.producer(value);
  if (graph_.results(producer).size() == 1)
    return std::min<std::size_t>(graph_.use_count(producer), kHub);
  std::size_t count = 0;
  for (auto use = graph_.uses(value).begin(); *use && count < kHub; ++use) ++count;
  return count;
}

UserIndex::Group& UserIndex::group(ValueId hub, std::uint32_t op) {
  const auto [entry, is_new] = hubs_.try_emplace(hub);
  if (is_new) {
    std::vector<UseId> uses(graph_.uses(hub).begin(), graph_.uses(hub).end());
    std::ranges::stable_sort(
        uses, [&](UseId a, UseId b) { return graph_.precedes(graph_.user(a), graph_.user(b)); });
    for (const UseId use : uses) add(use);
  }
  return entry->second[op];
}

void UserIndex::add(UseId use) {
  const auto hub = hubs_.find(graph_.use(use).value().id());
  if (hub != hubs_.end()) hub->second[graph_.op(graph_.user(use)).id].uses.push_back(use);
}

void UserIndex::note_gone(ValueId hub, Group& group, std::size_t count) {
  if (2 * count > group.uses.size()) untidy_.emplace_back(hub, &group);
}

void UserIndex::drop_gone() {
  for (const auto& [hub, group] : std::exchange(untidy_, {})) {
    std::erase_if(group->uses, [&, value = hub](UseId use) { return !is_current(use, value); });
    group->start = 0;
  }
}

void UserIndex::update(std::span<const NodeId> placed, std::span<const UseId> rewired) {
  if (const auto [group, position] = std::exchange(trial_, {}); group != nullptr)
    group->start = position;
  for (const NodeId node : placed) {
    for (std::size_t i = 0; i < graph_.operands(node).size(); ++i) add(graph_.operand(node, i));
  }
  for (const UseId use : rewired) add(use);
}

}  // namespace reknit::engine
