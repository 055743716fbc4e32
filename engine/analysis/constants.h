#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/analysis/alias_analysis.h"

namespace reknit::engine {

bool matches_glob(const std::string& glob, const State& state);

/// Which values are known before the program runs.
class Constants {
 public:
  struct Policy {
    std::vector<std::string> keep;  // Globs for the state that must be treated as changing.
    bool folding = true;            // Whether `fold` runs.
  };

  Constants(const Program& program, const AliasAnalysis& aliases, Policy policy)
      : program_(program), aliases_(aliases), policy_(std::move(policy)) {}

  /// State that nothing writes to and that is not kept, and whatever pure ops make of it.
  bool is_constant(ValueId value);
  /// A constant input whose bytes folding can read, and will free once the input is unused.
  bool is_stored(ValueId value);

  /// Whether an input of the main graph is state that is not kept, and that no output updates.
  bool is_fixed_state(ValueId input);

  /// Whether `keep` names a piece of state.
  bool is_kept(const State& state) const;

  /// Drops the remembered answers, which edits can leave too cautious.
  void forget();

 private:
  enum class Answer : std::uint8_t { Open, Yes, No };

  /// Appends what the value is made from; false if it cannot be constant whatever they are.
  bool add_sources(ValueId value, std::vector<ValueId>& sources);
  void survey_state();

  const Program& program_;
  const AliasAnalysis& aliases_;
  Policy policy_;
  IdVector<ValueId, Answer> answers_;

  bool surveyed_ = false;
  std::vector<ValueId> updated_classes_;  // Sorted.
  std::unordered_map<const Blob*, int> holders_;
};

}  // namespace reknit::engine
