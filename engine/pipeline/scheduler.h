#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/passes/pass.h"
#include "engine/rewrite/driver.h"

namespace reknit::engine {

/// Runs the rules and the passes to their common fixed point.
///
/// Each has a turn at the whole program, and between turns the worklist is emptied. So a chain of
/// steps that goes back and forth among them takes no more turns than one step does.
class Scheduler final : private ChangeObserver {
 public:
  /// `tallies` has one for each rule and then for each pass, if there is to be a profile.
  Scheduler(const PassContext& context, const RuleBook& book,
            std::span<const PassInfo* const> passes, std::span<Tally> tallies);
  ~Scheduler() override { rewriter_.remove_observer(*this); }

  /// Throws Error if they never come to rest.
  void run();

 private:
  struct Stage {
    const PassInfo* info = nullptr;
    std::unique_ptr<Pass> pass;
    Tally* tally = nullptr;
    std::optional<Worklist::Lane> lane;  // From its first turn on.
    std::optional<std::uint64_t> seen;   // The revision at which its last turn began.
  };

  void take_turn(Stage& stage);
  void empty_worklist();
  void changed(const Changes& changes) override;
  void require_rest();

  PassContext context_;
  Rewriter& rewriter_;
  const RuleBook& book_;
  Driver driver_;
  Worklist& worklist_;
  std::vector<Stage> stages_;
  const Stage* sweeping_ = nullptr;  // The one that is having its first turn.
};

}  // namespace reknit::engine
