#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "engine/rewrite/loop_guard.h"
#include "engine/rewrite/rule_book.h"
#include "engine/rewrite/rule_runner.h"

namespace reknit::engine {

/// Applies rules to a fixed point.
///
/// It sweeps each block in order, and after a firing goes back only to the nodes that the edit
/// touched. The gate depends on facts from far away, so the fixed point is the first sweep that
/// changes nothing.
class Driver final : private RewriteListener {
 public:
  Driver(Rewriter& rewriter, const RuleBook& book);
  ~Driver() override { rewriter_.remove_listener(*this); }

  /// Throws Error if the rules loop.
  void run();

  const LoopGuard& loop_guard() const { return loop_guard_; }

 private:
  void placed(NodeId node) override;
  void replacing(const Replacement& replacement) override;
  void erasing(NodeId node) override;
  void fired(std::string_view name, std::size_t count) override;

  void sweep(BlockId block);
  void visit(NodeId node, std::uint32_t first_rule, bool its_turn);
  bool must_wait(NodeId node, std::uint32_t rule) const;
  void postpone(NodeId node, std::uint32_t rule);
  void settle_postponed();
  void drain();
  void enqueue(NodeId node);
  void revisit(NodeId node);

  Rewriter& rewriter_;
  const Graph& graph_;
  const RuleBook& book_;
  RuleRunner runner_;
  LoopGuard loop_guard_;

  bool sweeping_ = false;
  NodeId upcoming_;  // The next node of the sweep. Those from here on need no queueing.
  NodeId anchor_;
  std::deque<NodeId> queue_;
  std::vector<bool> queued_;
  std::vector<std::vector<NodeId>> postponed_;  // By rule: where it waits for earlier rules.
  std::size_t first_postponed_ = 0;
  std::vector<std::uint32_t> awaited_;  // By node: the rule that is postponed there.
  RuleIndex::Rules candidates_;
};

}  // namespace reknit::engine
