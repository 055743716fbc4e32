#include "engine/rewrite/turns.h"

#include <algorithm>
#include <utility>

namespace reknit::engine {

[[gnu::noinline]] bool Turns::has_rival_user(NodeId node, std::uint32_t rule) {
  constexpr std::size_t kMostLookedAt = 64;  // Waiting costs less than looking at more.
  if (graph_.use_count(node) > kMostLookedAt || graph_.results(node).size() > kMostLookedAt)
    return true;
  const code::OpId op = graph_.op(node).id;
  for (const Datum& result : graph_.results(node)) {
    for (const UseId use : graph_.uses(result.id())) {
      const code::OpId user = graph_.op(graph_.user(use)).id;
      const std::uint64_t pair = (std::uint64_t{op} << 32U) | user;
      auto rival = rivals_.find(pair);
      if (rival == rivals_.end())
        rival = rivals_.emplace(pair, book_.first_interest(op, user)).first;
      if (rival->second < rule) return true;
    }
  }
  return false;
}

bool Turns::has_waiting_producer(NodeId node, std::uint32_t rule) const {
  // NOLINTNEXTLINE(readability-use-anyofallof): it would be unrolled for far longer lists.
  for (const Use& operand : graph_.operands(node)) {
    const std::size_t producer = graph_.producer(operand.value().id()).index();
    if (producer < awaited_.size() && awaited_[producer] < rule) return true;
  }
  return false;
}

[[gnu::noinline]] void Turns::wait(NodeId node, std::uint32_t rule) {
  if (node.index() >= awaited_.size()) awaited_.resize(graph_.node_capacity(), RuleBook::kNoRule);
  if (std::exchange(awaited_[node.index()], rule) == rule) return;
  if (waiting_[rule].empty()) rules_.push(rule);
  waiting_[rule].push_back(node);
  is_anyone_waiting_ = true;
}

void Turns::settle(FunctionRef<void(NodeId, std::uint32_t)> take_turn) {
  for (std::vector<NodeId> nodes; !rules_.empty(); nodes.clear()) {
    const std::uint32_t rule = rules_.top();
    rules_.pop();
    nodes.swap(waiting_[rule]);
    for (const NodeId node : nodes) {
      if (awaited_[node.index()] != rule) continue;
      awaited_[node.index()] = RuleBook::kNoRule;
      take_turn(node, rule);
    }
  }
  is_anyone_waiting_ = false;
}

}  // namespace reknit::engine
