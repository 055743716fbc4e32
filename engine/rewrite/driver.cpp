#include "engine/rewrite/driver.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

namespace reknit::engine {

Driver::Driver(Rewriter& rewriter, const RuleBook& book, std::span<Tally> tallies)
    : rewriter_(rewriter),
      graph_(rewriter.graph()),
      book_(book),
      tallies_(tallies),
      runner_(rewriter),
      lookup_(book.index(), runner_.matcher()),
      turns_(graph_, book),
      loop_guard_(rewriter.program()),
      worklist_(graph_) {
  worklist_.add_lane();
  if (!tallies.empty()) runner_.matcher().find_all();
  rewriter.add_observer(*this);
}

/// Tries the rules from `first_rule` on. Unless it is `its_turn`, that rule may have to wait too.
[[gnu::always_inline]] inline void Driver::visit(NodeId node, std::uint32_t first_rule,
                                                 bool its_turn) {
  if (!book_.index().has_rules_for(graph_.op(node)) || !graph_.is_live(node) ||
      worklist_.holds(kLane, node) || rewriter_.fuel() == 0) {
    return;
  }
  ReadSet& reads = runner_.reads();
  reads.clear();
  const RuleIndex::Candidates rules = lookup_.find(node);
  if ((rules.empty() || !try_rules(node, rules, first_rule, its_turn)) && !reads.empty())
    sleep(node);
}

void Driver::run() {
  if (book_.rules().empty()) return;
  if (!std::exchange(has_swept_, true)) {
    rewriter_.refresh();
    doubts_tried_at_ = rewriter_.revision();
    for (const BlockId block : graph_.live_blocks()) sweep(block);
  }
  while (rewriter_.fuel() > 0) {
    if (!worklist_.empty(kLane)) {
      revisit(worklist_.pop(kLane));
    } else if (!doubts_.empty() && doubts_tried_at_ != rewriter_.revision()) {
      retry_doubts();
    } else {
      return;
    }
  }
}

void Driver::sweep(BlockId block) {
  for (upcoming_ = graph_.block(block).first; upcoming_;) {
    visit(std::exchange(upcoming_, graph_.next(upcoming_)));
    if (!fresh_.empty()) drain();
  }
  finish_round();
}

void Driver::revisit(std::span<const NodeId> nodes) {
  for (const NodeId node : nodes) {
    visit(node);
    drain();
  }
  finish_round();
}

/// A refusal stands only if it rests on precise analyses.
void Driver::retry_doubts() {
  std::vector<Doubt> doubts = std::exchange(doubts_, {});
  std::erase_if(doubts, [&](const Doubt& doubt) { return !graph_.is_live(doubt.node); });
  if (doubts.empty()) return;
  rewriter_.refresh();
  doubts_tried_at_ = rewriter_.revision();
  std::ranges::sort(doubts, [&](const Doubt& a, const Doubt& b) {
    return a.node == b.node ? std::tie(a.rule, a.varying) < std::tie(b.rule, b.varying)
                            : graph_.comes_first(a.node, b.node);
  });
  doubts.erase(std::ranges::unique(doubts).begin(), doubts.end());
  NodeId last;
  for (const Doubt& doubt : doubts) {
    if (doubt.node == last) continue;
    if (doubt.varying && graph_.is_live(graph_.producer(doubt.varying)) &&
        !rewriter_.constants().is_constant(doubt.varying)) {
      doubts_.push_back(doubt);
      continue;
    }
    last = doubt.node;
    visit(doubt.node, doubt.rule);
    drain();
  }
  finish_round();
}

void Driver::finish_round() {
  turns_.settle([&](NodeId node, std::uint32_t rule) {
    visit(node, rule, true);
    drain();
  });
}

void Driver::drain() {
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (std::size_t i = 0; i < fresh_.size(); ++i) {
    const NodeId node = fresh_[i];
    is_fresh_[node] = false;
    visit(node);
  }
  fresh_.clear();
}

[[gnu::noinline]] bool Driver::try_rules(NodeId node, RuleIndex::Candidates rules,
                                         std::uint32_t first_rule, bool its_turn) {
  for (const std::uint32_t rule : rules) {
    if (rule < first_rule) continue;
    if ((!its_turn || rule != first_rule) && turns_.must_wait(node, rule)) [[unlikely]] {
      turns_.wait(node, rule);
      break;
    }
    if (tallies_.empty() ? attempt(node, rule) : measure(node, rule)) return true;
  }
  return false;
}

[[gnu::noinline]] bool Driver::measure(NodeId node, std::uint32_t rule) {
  const Rewriter::Measurement measurement(rewriter_, &tallies_[rule], 1);
  return attempt(node, rule);
}

inline bool Driver::attempt(NodeId node, std::uint32_t rule) {
  anchor_ = node;
  const bool fired = runner_.fire(book_.rules()[rule], node);
  if (fired) {
    touch(node);
  } else {
    for (const ValueId varying : runner_.doubts()) doubts_.push_back({node, rule, varying});
  }
  anchor_ = {};
  return fired;
}

[[gnu::noinline]] void Driver::sleep(NodeId node) {
  for (const NodeId call : runner_.reads().calls) call_watchers_.add(call, node);
  for (const ValueId value : runner_.reads().values) value_watchers_.add(value, node);
}

void Driver::changed(const Changes& changes) {
  loop_guard_.note(changes, anchor_);
  if (!has_swept_) return;
  for (const auto& [node, follower] : changes.postponed) {
    if (upcoming_ == node) upcoming_ = follower;
  }
  while (upcoming_ && !graph_.is_live(upcoming_)) upcoming_ = graph_.next(upcoming_);
  for (const UseId use : changes.rewired) {
    const NodeId user = graph_.user(use);
    if (const std::size_t nested = nested_width(user, graph_.use(use)); nested > Worklist::kWide) {
      worklist_.push(kLane, user, nested);
    } else {
      touch(user);
    }
  }
  for (const NodeId node : changes.placed) {
    std::size_t nested = 0;
    if (graph_.op(node).is(Trait::Join)) {
      for (const Use& operand : graph_.operands(node)) nested += nested_width(node, operand);
    }
    const bool is_costly = nested != 0 && nested + worklist_.width(node) > Worklist::kWide;
    is_costly ? worklist_.push(kLane, node, nested) : enqueue(node);
  }
  for (const ValueId value : changes.relabeled) {
    defer(graph_.producer(value));
    for (const UseId use : graph_.uses(value)) defer(graph_.user(use));
  }
  if (!call_watchers_.empty() || !value_watchers_.empty()) wake_sleepers(changes);
}

[[gnu::noinline]] void Driver::wake_sleepers(const Changes& changes) {
  const auto wake = [&](NodeId sleeper) { defer(sleeper); };
  for (const UseId use : changes.rewired) {
    call_watchers_.wake(graph_.user(use), wake);
    value_watchers_.wake(graph_.use(use).value().id(), wake);
  }
  for (const ValueId value : changes.replaced) value_watchers_.wake(value, wake);
  for (const PlainVector<NodeId>* nodes : {&changes.placed, &changes.erased}) {
    for (const NodeId node : *nodes) {
      call_watchers_.wake(node, wake);
      for (const Use& operand : graph_.operands(node))
        value_watchers_.wake(operand.value().id(), wake);
    }
  }
  for (const ValueId value : changes.relabeled) {
    value_watchers_.wake(value, wake);
    call_watchers_.wake(graph_.producer(value), wake);
    for (const UseId use : graph_.uses(value)) call_watchers_.wake(graph_.user(use), wake);
  }
}

/// A rule may copy the operands of a join into the join that reads it. If small ones go first, a
/// chain of them is merged in pairs, and not rebuilt at every link.
std::size_t Driver::nested_width(NodeId user, const Use& operand) const {
  if (!graph_.op(user).is(Trait::Join)) return 0;
  const NodeId producer = graph_.producer(operand.value().id());
  return graph_.op(producer).is(Trait::Join) ? graph_.operands(producer).size() : 0;
}

/// A wide node is costly to visit, and has many neighbours to touch it.
void Driver::touch(NodeId node) {
  if (!graph_.is_live(node)) return;
  worklist_.width(node) > Worklist::kWide ? defer(node) : enqueue(node);
}

[[gnu::noinline]] void Driver::defer(NodeId node) {
  if (graph_.is_live(node) && book_.index().has_rules_for(graph_.op(node)) && !is_ahead(node))
    worklist_.push(kLane, node);
}

void Driver::enqueue(NodeId node) {
  if (!anchor_) return defer(node);  // A pass has made the edit.
  if (is_ahead(node) || !book_.index().has_rules_for(graph_.op(node))) return;
  is_fresh_.grow_to(node.index() + 1);
  if (!std::exchange(is_fresh_[node], true)) fresh_.push_back(node);
}

/// No rule's edit reaches out of its block.
bool Driver::is_ahead(NodeId node) const { return upcoming_ && !graph_.precedes(node, upcoming_); }

std::optional<std::string> fire_any(Rewriter& rewriter, const RuleBook& book) {
  rewriter.refresh();
  RuleRunner runner(rewriter);
  runner.matcher().find_all();
  const Graph& graph = rewriter.graph();
  for (const BlockId block : graph.live_blocks()) {
    for (const NodeId node : graph.nodes(block)) {
      for (const CompiledRule& rule : book.rules()) {
        runner.reads().clear();
        if (runner.fire(rule, node))
          return fmt::format("`{}` fires at {}", rule.rule().name, label_of(node, graph));
      }
    }
  }
  return std::nullopt;
}

}  // namespace reknit::engine
