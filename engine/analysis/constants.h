#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/analysis/alias_analysis.h"
#include "engine/support/flat_hash.h"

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
      : program_(program),
        aliases_(aliases),
        policy_(std::move(policy)),
        first_new_(program.graph.value_capacity()) {}

  /// State that nothing writes to and that is not kept, and whatever pure ops make of it.
  bool is_constant(ValueId value) {
    return (!answers_.contains(value) || answers_[value] != Answer::No) && work_out(value);
  }
  /// A constant input whose bytes folding can read, and will free once the input is unused.
  bool is_stored(ValueId value);

  /// Whether an input of the main graph is state that is not kept, and that no output updates.
  bool is_fixed_state(ValueId input);

  /// Whether `keep` names a piece of state.
  bool is_kept(const State& state) const;

  /// The inputs of the main graph that hold the same data as this one, itself included. The first
  /// is the same for all of them.
  std::span<const ValueId> holders(const ValueId& input);

  /// Hears of an edit: its new nodes, and the uses that it gave to other values.
  void update(std::span<const NodeId> placed, std::span<const UseId> rewired) {
    if (answers_.size() != 0) reconsider(placed, rewired);
  }
  /// Drops the remembered answers, which edits can leave too cautious.
  void forget();

 private:
  enum class Answer : std::uint8_t { Open, Yes, No };

  /// A value whose answer awaits those of its sources, of which so many are constant.
  struct Question {
    ValueId value;
    std::size_t answered = 0;
  };

  bool work_out(ValueId value);
  void ask(ValueId value);
  /// Open if it is that of the value's sources.
  Answer own_answer(ValueId value);
  [[gnu::noinline]] Answer answer_for_input(ValueId value);
  /// What it is made from; none after the last.
  ValueId source_of(ValueId value, std::size_t position) const;
  void reconsider(std::span<const NodeId> placed, std::span<const UseId> rewired);
  bool varies(NodeId node) const;
  [[gnu::noinline]] void follow(UseId rewired);
  void survey_state();

  const Program& program_;
  const AliasAnalysis& aliases_;
  Policy policy_;
  ValueId first_new_;  // `keep` does not mean what folding adds, whatever that is called.
  IdVector<ValueId, Answer> answers_;

  bool surveyed_ = false;
  PlainVector<Question> questions_;
  PlainVector<UseId> pending_;
  FlatSet<ValueId> changing_;  // The state that is kept, or that an output updates.
  FlatMap<const Blob*, std::vector<ValueId>> tied_;
};

}  // namespace reknit::engine
