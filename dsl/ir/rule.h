#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dsl/ir/pattern.h"
#include "dsl/syntax/syntax.h"

namespace reknit::dsl {

/// A rewrite that rebuilds a matched join or split with one stretch of its list changed, taken
/// apart so that the engine can change many stretches of one node at once.
struct Splice {
  Slot host = 0;  // The result of the call that is rebuilt.
  Slot list = 0;  // Its list argument.

  /// Evaluated for each match: `[items before, items after, new items]`. For a split, the same
  /// three parts of the values that its new results replace follow.
  Expr stretch;
  /// Evaluated once, with the combined lists in `items` and `targets`.
  Expr finish;
  Slot items = 0;
  Slot targets = 0;
};

struct Variable {
  std::string name;  // Empty unless the rule itself names it in `match` or `where`.
  Place place;
};

struct Decorators {
  int phase = 0;
  double tolerance = 0;  // What `@approx` allows beyond rounding.
  bool approx = false;
  bool finite = false;
  bool cheaper = false;
  bool lowering = false;
  bool leaves_core = false;
  bool once = false;

  bool operator==(const Decorators&) const = default;
  bool is_exact() const { return !approx && !finite; }
  /// Whether a second run leaves the result of the first as it is.
  bool comes_to_rest() const { return phase == 0 && !once; }
};

struct Rule {
  std::string name;
  std::string set;
  std::string description;
  Place place;

  Decorators decorators;
  bool shipped = false;  // It knows nothing of the tags and the quantization in a user's program.

  std::vector<Variable> variables;  // By slot.
  Pattern pattern;
  Expr rewrite;
  std::optional<Splice> splice;

  const std::vector<syntax::Statement>* example = nullptr;
};

}  // namespace reknit::dsl
