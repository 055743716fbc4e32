#include "engine/pipeline/scheduler.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

namespace reknit::engine {

Scheduler::Scheduler(const PassContext& context, const RuleBook& book,
                     std::span<const PassInfo* const> passes, std::span<Tally> tallies)
    : context_(context),
      rewriter_(context.rewriter),
      book_(book),
      driver_(rewriter_, book, tallies.first(std::min(tallies.size(), book.rules().size()))),
      worklist_(driver_.worklist()) {
  stages_.reserve(passes.size());
  for (const PassInfo* info : passes) {
    Tally* tally = tallies.empty() ? nullptr : &tallies[book.rules().size() + stages_.size()];
    stages_.push_back({info, info->make(context), tally});
  }
}

void Scheduler::run() {
  constexpr int kMostRounds = 1000;
  driver_.run();
  rewriter_.add_observer(*this);
  std::size_t fewest_calls = rewriter_.graph().call_count();
  const auto is_current = [&](const Stage& stage) {
    return stage.seen == rewriter_.revision() || rewriter_.fuel() == 0;
  };
  for (int round = 0; !std::ranges::all_of(stages_, is_current); ++round) {
    // Rounds that make the graph smaller must come to an end.
    if (rewriter_.graph().call_count() < fewest_calls) {
      fewest_calls = rewriter_.graph().call_count();
      round = 0;
    }
    if (round == kMostRounds) driver_.loop_guard().fail("never come to an end");
    for (Stage& stage : stages_) {
      if (!is_current(stage)) take_turn(stage);
    }
    driver_.run();
  }
#ifndef NDEBUG
  if (rewriter_.fuel() > 0 && !driver_.has_given_up()) require_rest();
#endif
  for (Stage& stage : stages_) {
    const Rewriter::Measurement measurement(rewriter_, stage.tally, 0);
    stage.pass->finish();
  }
}

void Scheduler::take_turn(Stage& stage) {
  if (!stage.seen && stage.info->follows_edits) stage.lane = worklist_.add_lane();
  sweeping_ = stage.seen ? nullptr : &stage;
  stage.seen = rewriter_.revision();
  {
    const Rewriter::Measurement measurement(rewriter_, stage.tally, 0);
    stage.pass->run();
  }
  sweeping_ = nullptr;
  empty_worklist();
}

void Scheduler::empty_worklist() {
  while (const std::optional<Worklist::Lane> lane = worklist_.next_lane()) {
    const std::vector<NodeId> nodes = worklist_.pop(*lane);
    if (rewriter_.fuel() == 0) return;
    if (*lane == Driver::kLane) {
      driver_.revisit(nodes);
      continue;
    }
    Stage& stage = *std::ranges::find(stages_, lane, &Stage::lane);
    const Rewriter::Measurement measurement(rewriter_, stage.tally, 0);
    stage.pass->revisit(nodes);
  }
}

void Scheduler::changed(const Changes& changes) {
  for (const Stage& stage : stages_) {
    if (!stage.lane) continue;
    for (const NodeId node : changes.placed) worklist_.push(*stage.lane, node);
    if (&stage == sweeping_) continue;  // It is still to come to the users.
    for (const UseId use : changes.rewired)
      worklist_.push(*stage.lane, rewriter_.graph().user(use));
  }
}

/// The closing sweep of a debug build, by rules and passes that know nothing of earlier edits.
void Scheduler::require_rest() {
  const std::uint64_t revision = rewriter_.revision();
  std::optional<std::string> missed = fire_any(rewriter_, book_);
  for (const Stage& stage : stages_) {
    if (missed || !stage.lane) continue;
    stage.info->make(context_)->run();
    if (rewriter_.revision() != revision) missed = fmt::format("`{}` fires", stage.info->name);
  }
  if (missed) throw std::logic_error("the worklist has missed something: " + *missed);
}

}  // namespace reknit::engine
