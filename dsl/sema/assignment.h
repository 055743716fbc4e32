#pragma once

#include <span>
#include <vector>

#include "dsl/sema/expression.h"

// Statements that bind names to what expressions give.

namespace reknit::dsl {

/// Checks the body of a `def` or a declared op: assignments, then a `return`.
Typed check_body(std::span<const syntax::Statement> body, Span owner, Scope& scope,
                 Context context);

/// Appends the steps that bind the new names of `target`, a name or a list of targets, to `value`.
void bind_locals(const syntax::Expr& target, Typed value, Scope& scope, std::vector<Expr>& steps);

/// Appends the steps that check the length of `value` against the list `target`, and returns the
/// part of it that goes to each of the target's items.
std::vector<Typed> unpack(const syntax::Expr& target, Typed value, Scope& scope,
                          std::vector<Expr>& steps);

/// `value.meta[key] = tag`.
Expr check_tagging(const syntax::Statement& line, Scope& scope);

}  // namespace reknit::dsl
