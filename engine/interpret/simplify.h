#pragma once

#include <vector>

#include "dsl/ir/expr.h"

namespace reknit::engine {

/// The same value by less work. A helper's parameter gives way to the name or the constant that it
/// is passed, `x.shape[k]` makes no list, and `2 * 8` is 16.
dsl::Expr simplified(dsl::Expr expr);

/// Conditions that are all proved exactly if this one is.
std::vector<dsl::Expr> conjuncts_of(dsl::Expr condition);

bool reads_limit(const dsl::Expr& expr);

}  // namespace reknit::engine
