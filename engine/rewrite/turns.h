#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <vector>

#include "engine/rewrite/rule_book.h"
#include "engine/support/flat_hash.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

/// Makes the earlier rule win even where two rules start at different nodes: the later one waits
/// for its turn.
class Turns {
 public:
  Turns(const Graph& graph, const RuleBook& book)
      : graph_(graph), book_(book), waiting_(book.rules().size()) {}

  /// An earlier rule may reach `node` from a user, or from a producer where that rule still waits.
  bool must_wait(NodeId node, std::uint32_t rule) {
    return (book_.first_interest(graph_.op(node).id) < rule && has_rival_user(node, rule)) ||
           (is_anyone_waiting_ && has_waiting_producer(node, rule));
  }
  void wait(NodeId node, std::uint32_t rule);

  /// Gives each its turn, by rule. `take_turn` may make more of them wait.
  void settle(FunctionRef<void(NodeId, std::uint32_t)> take_turn);

 private:
  bool has_rival_user(NodeId node, std::uint32_t rule);
  bool has_waiting_producer(NodeId node, std::uint32_t rule) const;

  const Graph& graph_;
  const RuleBook& book_;
  FlatMap<std::uint64_t, std::uint32_t> rivals_;  // The book's answers, by a pair of ops.
  std::vector<std::vector<NodeId>> waiting_;      // By rule.
  std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> rules_;
  std::vector<std::uint32_t> awaited_;  // By node: the rule that waits there.
  bool is_anyone_waiting_ = false;
};

}  // namespace reknit::engine
