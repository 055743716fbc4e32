#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/rewrite/loop_guard.h"
#include "engine/rewrite/rule_book.h"
#include "engine/rewrite/rule_runner.h"
#include "engine/rewrite/turns.h"
#include "engine/rewrite/watch_lists.h"
#include "engine/rewrite/worklist.h"

namespace reknit::engine {

/// Applies rules to a fixed point.
///
/// It sweeps the program once. After that a node is visited only if an edit has touched it, or has
/// changed something that the last visit read. An attempt that rested on the analyses, which depend
/// on nodes far away, is also made again once all else has come to rest.
class Driver final : private ChangeObserver {
 public:
  /// The rules' lane of the worklist.
  static constexpr Worklist::Lane kLane = 0;

  /// `tallies` has one for each rule, if there is to be a profile.
  Driver(Rewriter& rewriter, const RuleBook& book, std::span<Tally> tallies = {});
  ~Driver() override { rewriter_.remove_observer(*this); }

  /// Goes on until no rule can fire. Throws Error if the rules loop.
  void run();
  /// Visits nodes that have come off its lane.
  void revisit(std::span<const NodeId> nodes);

  Worklist& worklist() { return worklist_; }
  bool has_given_up() const { return runner_.has_given_up(); }
  const LoopGuard& loop_guard() const { return loop_guard_; }

 private:
  /// An attempt that rested on the analyses.
  struct Doubt {
    NodeId node;
    std::uint32_t rule;
    ValueId varying;  // If it is not null, the doubt is only whether this is a constant after all.

    bool operator==(const Doubt&) const = default;
  };

  void sweep(BlockId block);
  void retry_doubts();
  void finish_round();
  void drain();
  void visit(NodeId node, std::uint32_t first_rule = 0, bool its_turn = false);
  bool try_rules(NodeId node, RuleIndex::Candidates rules, std::uint32_t first_rule, bool its_turn);
  bool measure(NodeId node, std::uint32_t rule);
  bool attempt(NodeId node, std::uint32_t rule);
  void sleep(NodeId node);

  void changed(const Changes& changes) override;
  void wake_sleepers(const Changes& changes);
  std::size_t nested_width(NodeId user, const Use& operand) const;
  void touch(NodeId node);
  void defer(NodeId node);
  void enqueue(NodeId node);
  bool is_ahead(NodeId node) const;

  Rewriter& rewriter_;
  const Graph& graph_;
  const RuleBook& book_;
  std::span<Tally> tallies_;
  RuleRunner runner_;
  RuleIndex::Lookup lookup_;
  Turns turns_;
  LoopGuard loop_guard_;
  Worklist worklist_;

  bool has_swept_ = false;
  NodeId upcoming_;  // The next node of the sweep. Those from here on need no queueing.
  NodeId anchor_;    // Of the attempt that is under way.
  // The nodes that a firing has just touched come before all others, while they are in the cache.
  PlainVector<NodeId> fresh_;
  IdVector<NodeId, bool> is_fresh_;

  WatchLists<NodeId> call_watchers_;
  WatchLists<ValueId> value_watchers_;
  std::vector<Doubt> doubts_;
  std::uint64_t doubts_tried_at_ = 0;  // A revision.
};

/// Tries every rule at every node, without the index or the worklist, and fires the first that it
/// can. Gives a sentence on that, since no rule should fire once the driver has run.
std::optional<std::string> fire_any(Rewriter& rewriter, const RuleBook& book);

}  // namespace reknit::engine
