#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "dsl/ir/rule.h"

namespace reknit::engine {

struct Step;

/// The constraints of a pattern, in an order in which each can be reached from those before it.
using Plan = std::vector<Step>;

struct Step {
  // NOLINTNEXTLINE(performance-enum-size): a record in an image has no padding.
  enum class Kind : std::uint32_t {
    Producer,  // A call whose result is bound.
    User,      // A call that is sought among the users of any one of `via`.
    Root,      // The same, and it must be a node that is not matched yet.
    Chain,     // One of whose ends is bound.
    Result,    // One of a call's results.
    Siblings,  // Binds a list to all the results of the producer of `via`.
    List,      // A list that is bound.
    Each,      // A list that is built by finding a user for each item of another.
    Choice,
    Value,
    Guard,
    Alike,  // The two slots of `via` have one type, without which the gate would decline.
  };

  Kind kind = Kind::Guard;
  std::vector<dsl::Slot> via;
  const dsl::Constraint* constraint = nullptr;
  std::vector<Plan> inner;  // For each alternative or segment.
  std::vector<dsl::Slot> binds;
  const dsl::Expr* expr = nullptr;  // Of a Value or a Guard.
  bool is_sought = false;           // Of a Choice whose subject is not bound.

  template <class T>
  const T& what() const {
    return *constraint->as<T>();
  }
};

struct AnchoredPlan {
  dsl::Slot anchor = 0;  // Bound to the node's results before the plan runs.
  bool starts_with_choice = false;
  Plan steps;
};

/// Conditions come last, as they are written. Throws Error, with the place in the rule, if no order
/// of steps reaches the whole pattern.
AnchoredPlan plan_of(const dsl::Rule& rule);

/// The plan of a `matches` with so many parameters. Throws Error like the above.
Plan plan_of(const dsl::Probe& probe, std::size_t parameters, const dsl::Place& place);

/// Rearranges a plan to find the same matches, or those of them that could fire, with less work.
/// Its new expressions go into `exprs`.
void optimize(AnchoredPlan& plan, const dsl::Rule& rule, std::deque<dsl::Expr>& exprs);

}  // namespace reknit::engine
