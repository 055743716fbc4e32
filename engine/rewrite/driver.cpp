#include "engine/rewrite/driver.h"

#include <algorithm>
#include <limits>

namespace reknit::engine {

constexpr std::uint32_t kNothingAwaited = std::numeric_limits<std::uint32_t>::max();

Driver::Driver(Rewriter& rewriter, const RuleBook& book)
    : rewriter_(rewriter),
      graph_(rewriter.graph()),
      book_(book),
      runner_(rewriter),
      loop_guard_(rewriter.program()),
      postponed_(book.rules().size()),
      first_postponed_(postponed_.size()) {
  rewriter.add_listener(*this);
}

void Driver::run() {
  if (book_.rules().empty()) return;
  for (bool again = true; again && rewriter_.fuel() > 0;) {
    const std::uint64_t revision = rewriter_.revision();
    const std::uint64_t refusals = runner_.refusals();
    sweeping_ = true;
    for (const BlockId block : graph_.live_blocks()) sweep(block);
    sweeping_ = false;
    // A refusal stands only if it rests on precise analyses.
    again =
        rewriter_.revision() != revision || (runner_.refusals() != refusals && rewriter_.refresh());
  }
}

void Driver::sweep(BlockId block) {
  for (upcoming_ = graph_.block(block).first; upcoming_;) {
    visit(std::exchange(upcoming_, graph_.next(upcoming_)), 0, false);
    drain();
  }
  settle_postponed();
}

/// Tries the rules from `first_rule` on. Unless it is `its_turn`, that rule may have to wait too.
void Driver::visit(NodeId node, std::uint32_t first_rule, bool its_turn) {
  for (const std::uint32_t rule : book_.index().find(graph_, node, candidates_)) {
    if (rule < first_rule) continue;
    if ((!its_turn || rule != first_rule) && must_wait(node, rule)) return postpone(node, rule);
    anchor_ = node;
    const bool fired = runner_.fire(book_.rules()[rule], node);
    anchor_ = {};
    if (!fired) continue;
    if (graph_.is_live(node)) revisit(node);
    return;
  }
}

/// An earlier rule may reach `node` from a user, or from a producer where that rule still waits.
bool Driver::must_wait(NodeId node, std::uint32_t rule) const {
  const auto awaits_earlier = [&](const Use& operand) {
    const std::size_t producer = graph_.producer(operand.value().id()).index();
    return producer < awaited_.size() && awaited_[producer] < rule;
  };
  return book_.is_contested(graph_, node, rule) ||
         (first_postponed_ < rule && std::ranges::any_of(graph_.operands(node), awaits_earlier));
}

void Driver::postpone(NodeId node, std::uint32_t rule) {
  postponed_[rule].push_back(node);
  first_postponed_ = std::min<std::size_t>(first_postponed_, rule);
  if (node.index() >= awaited_.size()) awaited_.resize(2 * graph_.node_capacity(), kNothingAwaited);
  awaited_[node.index()] = rule;
}

void Driver::settle_postponed() {
  std::vector<NodeId> nodes;
  while (first_postponed_ < postponed_.size()) {
    const auto rule = static_cast<std::uint32_t>(first_postponed_++);
    nodes.swap(postponed_[rule]);
    for (const NodeId node : nodes) {
      awaited_[node.index()] = kNothingAwaited;
      if (graph_.is_live(node)) visit(node, rule, true);
      drain();
    }
    nodes.clear();
  }
}

void Driver::drain() {
  while (!queue_.empty()) {
    const NodeId node = queue_.front();
    queue_.pop_front();
    queued_[node.index()] = false;
    if (graph_.is_live(node)) visit(node, 0, false);
  }
}

void Driver::enqueue(NodeId node) {
  if (!sweeping_ || (upcoming_ && !graph_.precedes(node, upcoming_))) return;
  if (node.index() >= queued_.size()) queued_.resize(2 * graph_.node_capacity());
  if (queued_[node.index()]) return;
  queued_[node.index()] = true;
  queue_.push_back(node);
}

/// A wide node is costly to visit and has many neighbours to touch it, so it waits for the next
/// sweep.
void Driver::revisit(NodeId node) {
  constexpr std::size_t kWide = 32;
  if (graph_.operands(node).size() + graph_.results(node).size() <= kWide) enqueue(node);
}

void Driver::placed(NodeId node) {
  loop_guard_.placed(node);
  enqueue(node);
}

void Driver::replacing(const Replacement& replacement) {
  for (const UseId use : graph_.uses(replacement.old_value.id())) revisit(graph_.user(use));
}

void Driver::erasing(NodeId node) {
  loop_guard_.erasing(node);
  if (node == upcoming_) upcoming_ = graph_.next(node);
}

void Driver::fired(std::string_view name, std::size_t /*count*/) {
  loop_guard_.fired(name, anchor_);
}

}  // namespace reknit::engine
