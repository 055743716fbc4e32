#include "engine/pipeline/scheduler.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace reknit::engine {

Scheduler::Scheduler(const PassContext& context, std::span<const PassInfo* const> passes,
                     std::span<Tally> tallies)
    : context_(context), rewriter_(context.rewriter) {
  stages_.reserve(passes.size());
  for (const PassInfo* info : passes) {
    stages_.push_back(
        {info, info->make(context), tallies.empty() ? nullptr : &tallies[stages_.size()]});
  }
}

void Scheduler::run(int phase, const RuleBook& book, std::span<Tally> tallies) {
  constexpr int kMostRounds = 1000;
  for (Stage& stage : stages_) {
    stage.takes_part = phase == 0 || stage.info->runs_in_every_phase;
    stage.lane.reset();
    stage.seen.reset();
  }
  driver_ = std::make_unique<Driver>(rewriter_, book, tallies);
  driver_->run();
  rewriter_.add_observer(*this);
  std::size_t fewest_calls = rewriter_.graph().call_count();
  const auto is_current = [&](const Stage& stage) {
    return !stage.takes_part || stage.seen == rewriter_.revision() || rewriter_.fuel() == 0;
  };
  for (int round = 0; !std::ranges::all_of(stages_, is_current); ++round) {
    // Rounds that make the graph smaller must come to an end.
    if (rewriter_.graph().call_count() < fewest_calls) {
      fewest_calls = rewriter_.graph().call_count();
      round = 0;
    }
    if (round == kMostRounds) driver_->loop_guard().fail("never come to an end");
    for (Stage& stage : stages_) {
      if (!is_current(stage)) take_turn(stage);
    }
    driver_->run();
  }
#ifndef NDEBUG
  if (rewriter_.fuel() > 0 && !driver_->has_given_up()) require_rest(book);
#endif
  rewriter_.remove_observer(*this);
  driver_.reset();
}

void Scheduler::finish() {
  for (Stage& stage : stages_) {
    const Rewriter::Measurement measurement(rewriter_, stage.tally, 0);
    stage.pass->finish();
  }
}

void Scheduler::take_turn(Stage& stage) {
  if (!stage.seen && stage.info->follows_edits) stage.lane = driver_->worklist().add_lane();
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
  while (const std::optional<Worklist::Lane> lane = driver_->worklist().next_lane()) {
    const std::vector<NodeId> nodes = driver_->worklist().pop(*lane);
    if (rewriter_.fuel() == 0) return;
    if (*lane == Driver::kLane) {
      driver_->revisit(nodes);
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
    for (const NodeId node : changes.placed) driver_->worklist().push(*stage.lane, node);
    if (&stage == sweeping_) continue;  // It is still to come to the users.
    for (const UseId use : changes.rewired)
      driver_->worklist().push(*stage.lane, rewriter_.graph().user(use));
  }
}

/// The closing sweep of a debug build, by rules and passes that know nothing of earlier edits.
void Scheduler::require_rest(const RuleBook& book) {
  const std::uint64_t revision = rewriter_.revision();
  std::optional<std::string> missed = fire_any(rewriter_, book);
  for (const Stage& stage : stages_) {
    if (missed || !stage.lane) continue;
    stage.info->make(context_)->run();
    if (rewriter_.revision() != revision) missed = fmt::format("`{}` fires", stage.info->name);
  }
  if (missed) throw std::logic_error("the worklist has missed something: " + *missed);
}

}  // namespace reknit::engine
