#pragma once

#include <string>

#include "dsl/ir/expr.h"

namespace reknit::engine {

/// Why an expression has no value although its `operands` have these, as a clause.
std::string why_no_value(const dsl::Expr& expr, Arguments operands);

}  // namespace reknit::engine
