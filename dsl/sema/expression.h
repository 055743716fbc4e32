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

}  // namespace reknit::dsl
