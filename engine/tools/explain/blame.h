#pragma once

#include "engine/tools/explain/explanation.h"

namespace reknit::engine {

/// The innermost part to blame in an expression of the running rule that is false or has no value,
/// with the values of its own parts. `place` is where the rule asks for the expression.
Explanation blame(const dsl::Expr& expr, const dsl::Place& place, RuleRunner& runner,
                  Wording& wording);

}  // namespace reknit::engine
