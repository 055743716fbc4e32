#pragma once

#include <span>
#include <vector>

#include "engine/graph/boost_view.h"
#include "engine/interpret/arithmetic.h"
#include "engine/interpret/interpreter.h"
#include "engine/match/plan.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

/// One way in which an attempt to match fell short. It is cheap to make, and worded only on demand.
struct Miss {
  enum class Kind : std::uint8_t {
    Op,        // `found` comes from an op that the call does not allow.
    Argument,  // An argument of `node` is `found`, where `expected` was bound or written.
    Users,     // No user of `found` is the call.
    List,      // The list `found` does not have the pattern's items.
    Value,     // The expression gives `found`, where `expected` was bound.
    Guard,     // The condition gives `found`.
  };

  Kind kind = Kind::Op;
  const dsl::Constraint* constraint = nullptr;
  NodeId node;
  std::size_t parameter = 0;
  Datum expected;
  Datum found;
};

/// Runs match plans against a graph. It knows no op by name, and changes nothing.
class Matcher {
 public:
  /// Called while a match's bindings stand. It returns true to stop there, and false for the next.
  using Accept = FunctionRef<bool()>;
  using MissObserver = FunctionRef<void(const Miss&)>;

  Matcher(const Graph& graph, Interpreter& interpreter, Workspace& workspace)
      : graph_(graph), view_(graph), interpreter_(interpreter), workspace_(workspace) {}

  /// Finds the matches of `rule` at `node`, from left to right. Returns whether `accept` stopped
  /// it.
  bool match(const CompiledRule& rule, NodeId node, Accept accept);

  std::span<Datum> slots() { return slots_; }
  /// The calls of the match so far, the anchor first. One may be listed several times.
  std::span<const NodeId> nodes() const { return nodes_; }

  /// `observer` must outlive its use; null stops it.
  void observe_misses(const MissObserver* observer) { observer_ = observer; }

 private:
  using Steps = std::span<const Step>;

  /// A point to which backtracking returns.
  struct Mark {
    std::size_t bindings;
    std::size_t nodes;
  };

  Mark mark() const { return {trail_.size(), nodes_.size()}; }
  void undo(Mark mark);
  /// Runs `attempt`, and undoes what it bound unless it succeeds.
  template <class Attempt>
  bool tentatively(const Attempt& attempt) {
    const Mark start = mark();
    if (attempt()) return true;
    undo(start);
    return false;
  }
  [[gnu::always_inline]] bool unify(dsl::Slot slot, const Datum& datum) {
    Datum& bound = slots_[slot];
    if (bound.is_bound()) {
      return (bound.is_value() && datum.is_value() && bound.id() == datum.id()) ||
             proved(same(bound, datum));
    }
    bound = datum;
    trail_.push_back(slot);
    return true;
  }
  [[gnu::always_inline]] bool unify(const dsl::Term& term, const Datum& datum) {
    if (term.is_variable()) return unify(term.slot, datum);
    return term.kind == dsl::Term::Kind::Any || proved(same(term.constant, datum));
  }
  /// What a term is known to be; unbound if it is open.
  Datum known(const dsl::Term& term) const;
  bool miss(const Miss& miss) const;

  bool run(Steps steps, Accept accept);
  bool call(Steps steps, NodeId node, Accept accept);
  bool arguments_match(const Step& step, const dsl::Form& form, NodeId node);
  bool means_the_same(const Op& op, Arguments arguments, std::size_t position,
                      const Datum& constant);
  bool users(Steps steps, Accept accept);
  bool result(Steps steps, Accept accept);
  bool choice(Steps steps, Accept accept);
  bool compute(const Step& step);
  /// The node that a value, a whole list of results or a node stands for.
  NodeId node_of(const Datum& datum) const;

  // Lists; see list_matching.cpp.
  struct RunOutcome {
    std::size_t length = 0;
    bool matched = false;
  };
  bool segments(const Step& step, std::size_t index, const Datum& rest, Accept accept);
  bool gap(const Step& step, std::size_t index, const Datum& rest, Accept accept);
  RunOutcome run_then_segments(const Step& step, std::size_t index, const Datum& rest,
                               Accept accept);
  Datum position_in(const dsl::Run& run, const Datum& variable) const;
  bool run_item(const dsl::Run& run, const Plan& plan, const Datum& item, Arguments previous,
                std::span<Datum> variables);
  bool close_run(const dsl::Run& run, Arguments history);
  bool each(const Step& step);

  const Graph& graph_;
  DataflowView view_;  // Each step from one node to another goes through it.
  Interpreter& interpreter_;
  Workspace& workspace_;
  const MissObserver* observer_ = nullptr;

  std::vector<Datum> slots_;
  std::vector<dsl::Slot> trail_;  // The slots that matching has bound, oldest first.
  std::vector<NodeId> nodes_;
};

}  // namespace reknit::engine
