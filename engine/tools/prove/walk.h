#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "dsl/sema/contract.h"
#include "engine/tools/prove/invention.h"

namespace reknit::engine::prove {

/// The contracts that stand in for named patterns in one proof, with slots of their own.
class StandIns {
 public:
  struct StandIn {
    std::vector<dsl::Constraint> calls;
    std::vector<dsl::Slot> own_slots;
  };

  /// `slot_count` is that of the pattern.
  explicit StandIns(std::size_t slot_count) : slot_count_(slot_count) {}

  /// Null unless it is the use of a named pattern that has a contract.
  const StandIn* of(const dsl::OneOf& choice);
  std::size_t slot_count() const { return slot_count_; }
  /// `footprint`, remembered.
  const dsl::Footprint& footprint_of(const dsl::Constraint& constraint);
  /// The patterns whose contracts have been used, in order.
  const std::vector<const dsl::Entity*>& patterns() const { return patterns_; }

 private:
  std::size_t slot_count_;
  std::map<const dsl::OneOf*, std::optional<StandIn>> by_use_;
  std::vector<const dsl::Entity*> patterns_;
  std::deque<dsl::Contract> contracts_;  // They hold the constants of their calls.
  std::unordered_map<const dsl::Constraint*, dsl::Footprint> footprints_;
};

/// Builds one case of a pattern, operands first. Over all the runs of a trail it builds every graph
/// within the bounds that the pattern matches, and some that it does not. Throws NoValue or Vacuous
/// if the choices so far make no case.
class Walk {
 public:
  Walk(Case& owner, SymEvaluator& evaluator, StandIns& stand_ins);

  void match(const dsl::Pattern& pattern);
  /// Makes the calls of a contract from what has been matched, and gives their result. It requires
  /// that the contract, as a pattern, would bind the same.
  Datum fulfil(const dsl::Contract& contract, dsl::Slot slot);

  std::span<Datum> slots() { return slots_; }
  /// Those that have been matched, operands first.
  const std::vector<const SymCall*>& calls() const { return calls_; }

 private:
  struct Mark {
    std::size_t structure;
    std::size_t conditions;
  };

  Mark enter(const dsl::Pattern& pattern);
  void finish(Mark mark);
  void check_conditions();
  bool can_evaluate(const dsl::Constraint& constraint);

  Datum make(const dsl::Term& term, const Wish& wish, Arguments earlier = {});
  Datum make(dsl::Slot slot, const Wish& wish, Arguments earlier = {});
  bool obtain(dsl::Slot slot, const Wish& wish);
  int fitness(const dsl::Constraint& constraint, dsl::Slot slot);
  bool has_source(dsl::Slot slot);
  void bind(const dsl::Term& term, const Datum& value);
  void bind(dsl::Slot slot, const Datum& value) { bind(dsl::Term::of(slot), value); }
  Datum known(const dsl::Term& term);

  void realize(std::size_t position, const Wish& wish);
  void realize(const dsl::CallOf& call);
  void realize(const dsl::ChainOf& chain);
  void realize(const dsl::ResultOf& result);
  void realize(const dsl::OneOf& choice, const Wish& wish);
  void realize(const dsl::ValueOf& computed, const Wish& wish);
  const dsl::Form& choose_form(const dsl::CallOf& call);
  Datum make_call(const Op& op, Arguments arguments);

  // Lists and runs; see walk_lists.cpp.
  void realize(const dsl::ListOf& list, const Wish& wish);
  void take_apart(std::span<const dsl::Segment> segments, Arguments items);
  std::size_t run_length(const dsl::Run& run, const Wish& wish);
  void read_lists(const dsl::Run& run, std::span<Datum> history);
  void bind_lists(const dsl::Run& run, Arguments history);
  Datum make_run(const dsl::Run& run, std::size_t length, Arguments given, const Wish& wish);
  Datum run_item(const dsl::Run& run, std::span<Datum> variables, const Datum& given,
                 const Wish& wish);

  Case& case_;
  SymEvaluator& evaluator_;
  StandIns& stand_ins_;
  Inventor inventor_;

  std::vector<Datum> slots_;
  // What is still to be made or tested. An entry is null once it has been.
  std::vector<const dsl::Constraint*> structure_;
  std::vector<const dsl::Constraint*> conditions_;
  std::vector<const SymCall*> calls_;
};

}  // namespace reknit::engine::prove
