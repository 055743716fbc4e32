#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/passes/pass.h"
#include "engine/rewrite/driver.h"

namespace reknit::engine {

/// Runs the rules and the passes to their common fixed point, one phase at a time.
///
/// Each has a turn at the whole program, and between turns the worklist is emptied. So a chain of
/// steps that goes back and forth among them takes no more turns than one step does.
class Scheduler final : private ChangeObserver {
 public:
  /// `tallies` has one for each pass, if there is to be a profile.
  Scheduler(const PassContext& context, std::span<const PassInfo* const> passes,
            std::span<Tally> tallies);
  ~Scheduler() override { rewriter_.remove_observer(*this); }

  /// `tallies` has one for each rule, or none. Throws Error if they never come to rest.
  void run(int phase, const RuleBook& book, std::span<Tally> tallies);
  /// After the last phase.
  void finish();

 private:
  struct Stage {
    const PassInfo* info = nullptr;
    std::unique_ptr<Pass> pass;
    Tally* tally = nullptr;
    std::optional<Worklist::Lane> lane;  // From its first turn on.
    std::optional<std::uint64_t> seen;   // The revision at which its last turn began.
    bool takes_part = false;             // In this phase.
  };

  void take_turn(Stage& stage);
  void empty_worklist();
  void changed(const Changes& changes) override;
  void require_rest(const RuleBook& book);

  PassContext context_;
  Rewriter& rewriter_;
  std::unique_ptr<Driver> driver_;  // Of this phase.
  std::vector<Stage> stages_;
  const Stage* sweeping_ = nullptr;  // The one that is having its first turn.
};

}  // namespace reknit::engine
