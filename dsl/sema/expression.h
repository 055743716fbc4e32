#pragma once

#include <cstdint>
#include <utility>

#include "dsl/sema/scope.h"

namespace reknit::dsl {

struct Typed {
  Expr expr;
  StaticType type;
};

/// Where an expression stands, which decides what it may do.
enum class Context : std::uint8_t {
  Pattern,  // It may read names that the pattern binds further on.
  Condition,
  Rewrite,  // It may call ops.
};

Typed check_expression(const syntax::Expr& expr, Scope& scope, Context context);

inline bool is_sequence(const syntax::Expr& expr) {
  return expr.is(syntax::Expr::Kind::List) || expr.is(syntax::Expr::Kind::Tuple);
}

/// Whether `expr` is `value.meta[key]`.
bool is_tag(const syntax::Expr& expr);

template <class... Operands>
Expr make_expr(Expr::Kind kind, Place place, Operands... operands) {
  Expr expr{.kind = kind, .place = place};
  expr.operands.reserve(sizeof...(operands));
  (expr.operands.push_back(std::move(operands)), ...);
  return expr;
}

inline Expr make_constant(engine::Datum value, Place place) {
  return {.constant = value, .place = place};
}

template <class... Operands>
Expr make_apply(Builtin builtin, Place place, Operands... operands) {
  Expr expr = make_expr(Expr::Kind::Apply, place, std::move(operands)...);
  expr.builtin = builtin;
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
