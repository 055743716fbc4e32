#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dsl/ir/rule.h"

namespace reknit::engine {

struct Step;

/// The constraints of a pattern, in an order in which each can be reached from those before it.
using Plan = std::vector<Step>;

struct Step {
  enum class Kind : std::uint8_t {
    Producer,  // A call whose result is bound.
    User,      // A call that is sought among the users of `via`.
    Root,      // The same, and it must be a node that is not matched yet.
    Result,    // One of a call's results.
    Siblings,  // Binds a list to all the results of the producer of `via`.
    List,      // A list that is bound.
    Each,      // A list that is built by finding a user for each item of another.
    Choice,
    Value,
    Guard,
  };

  Kind kind = Kind::Guard;
  dsl::Slot via = 0;
  const dsl::Constraint* constraint = nullptr;
  std::vector<Plan> inner;  // For each alternative or segment.

  template <class T>
  const T& what() const {
    return *constraint->as<T>();
  }
};

/// A rule that is ready to be tried at a node.
struct CompiledRule {
  const dsl::Rule* rule = nullptr;
  dsl::Slot anchor = 0;  // Bound to the node's results before the plan runs.
  bool starts_with_choice = false;
  Plan plan;
};

/// Throws Error, with the place in the rule, if no order of steps reaches the whole pattern.
CompiledRule compile(const dsl::Rule& rule);

/// The ops that the producer of `slot` may have; absent if the pattern allows any.
std::optional<std::vector<const Op*>> producer_ops(const dsl::Pattern& pattern, dsl::Slot slot);

}  // namespace reknit::engine
