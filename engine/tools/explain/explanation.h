#pragma once

#include <string>
#include <vector>

#include "engine/rewrite/rule_runner.h"
#include "engine/tools/explain/wording.h"

namespace reknit::engine {

/// Why an attempt to fire came to nothing, in words that outlast the attempt.
struct Explanation {
  dsl::Place place;  // In the rule.
  std::string message;
  std::vector<std::string> details;
  NodeId node;           // The one that is in the way, if any is.
  std::string location;  // That node, in words.
  std::string kind;      // For a message that quotes values: what it shares with its like.
};

// These must be called while `runner` reports the miss or the decline.

Explanation explanation_of(const Miss& miss, const dsl::Rule& rule, RuleRunner& runner,
                           Wording& wording);
Explanation explanation_of(const Decline& decline, const dsl::Rule& rule, RuleRunner& runner,
                           Wording& wording);

/// For a miss of an op: the call that was wanted, if only a node such as a cast or a view hides it.
NodeId hidden_call(const Miss& miss, const Graph& graph);

/// The innermost part to blame in an expression of the running rule that is false or has no value,
/// with the values of its own parts. `place` is where the rule asks for the expression.
Explanation blame(const dsl::Expr& expr, const dsl::Place& place, RuleRunner& runner,
                  Wording& wording);

}  // namespace reknit::engine
