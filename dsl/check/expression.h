#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dsl/check/scope.h"

namespace reknit::dsl {

struct Typed {
  Expr expr;
  Sort sort;
};

/// Where an expression stands, which decides what it may do.
enum class Context : std::uint8_t {
  Pattern,  // It may read names that the pattern binds further on.
  Condition,
  Rewrite,  // It may call ops.
};

Typed check_expression(const syntax::Expr& expr, Scope& scope, Context context);

/// Checks the body of a `def` or a declared op: assignments, then a `return`.
Typed check_body(std::span<const syntax::Statement> body, Span owner, Scope& scope,
                 Context context);

/// Appends the steps that bind the new names of `target`, a name or a list of targets, to `value`.
void bind_locals(const syntax::Expr& target, Typed value, Scope& scope, std::vector<Expr>& steps);

/// Appends the steps that check the length of `value` against the list `target`, and returns the
/// part of it that goes to each of the target's items.
std::vector<Typed> unpack(const syntax::Expr& target, Typed value, Scope& scope,
                          std::vector<Expr>& steps);

/// Whether `expr` is `value.meta[key]`.
bool is_tag(const syntax::Expr& expr);

template <class... Operands>
Expr make_expr(Expr::Kind kind, Place place, Operands... operands) {
  Expr expr{.kind = kind, .place = place};
  expr.operands.reserve(sizeof...(operands));
  (expr.operands.push_back(std::move(operands)), ...);
  return expr;
}

inline Expr make_read(Slot slot, Place place) {
  return {.kind = Expr::Kind::Read, .slot = slot, .place = place};
}

inline Expr make_bind(Slot slot, Expr value) {
  const Place place = value.place;
  Expr bind = make_expr(Expr::Kind::Bind, place, std::move(value));
  bind.slot = slot;
  return bind;
}

}  // namespace reknit::dsl
