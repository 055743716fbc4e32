#include "dsl/sema/assignment.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "dsl/sema/expression_checker.h"

namespace reknit::dsl {
namespace {

using engine::Datum;
using Syntax = syntax::Expr;

/// It has no value unless its condition is proved, and so neither has the body.
Expr check_assert(const Syntax& condition, Scope& scope, Context context) {
  const Place place = scope.place(condition.span);
  return make_expr(Expr::Kind::Conditional, place,
                   ExpressionChecker(scope, context).condition(condition),
                   make_constant(Datum::none(), place), make_constant(Datum::unbound(), place));
}

}  // namespace

Expr check_tagging(const syntax::Statement& line, Scope& scope) {
  constexpr unsigned kData =
      StaticType::kAny & ~(StaticType::kTensor | StaticType::kNode | StaticType::kOp);
  const auto check = [&](const Syntax& expr, StaticType expected) {
    Typed typed = check_expression(expr, scope, Context::Rewrite);
    scope.require(expr, typed.type, expected);
    return std::move(typed.expr);
  };
  Expr owner =
      check(line.target[0][0], {StaticType::kValue | StaticType::kList, StaticType::kValue});
  Expr key = check(line.target[1], {StaticType::kString});
  Typed value = check_expression(line.value, scope, Context::Rewrite);
  if (!overlap(value.type, {kData, kData})) {
    scope.error(line.value.span,
                fmt::format("a tag holds data and no part of the graph, but `{}` is {}",
                            scope.place(line.value.span).text(), describe(value.type)),
                "type");
  }
  return make_expr(Expr::Kind::Tag, scope.place(line.span), std::move(owner), std::move(key),
                   std::move(value.expr));
}

Typed check_body(std::span<const syntax::Statement> body, Span owner, Scope& scope,
                 Context context) {
  using Kind = syntax::Statement::Kind;
  Typed result{make_expr(Expr::Kind::Sequence, scope.place(owner)), {}};
  if (body.empty() || body.back().kind != Kind::Return) {
    scope.error(owner, "the body must end with `return`");
  }
  for (const syntax::Statement& statement : body) {
    if (statement.kind == Kind::Assert) {
      result.expr.operands.push_back(check_assert(statement.value, scope, context));
      continue;
    }
    const bool returns = statement.kind == Kind::Return && &statement == &body.back();
    if (!returns && statement.kind != Kind::Assign) {
      scope.error(statement.span, "only assignments and `assert` can come before the `return`");
      continue;
    }
    if (!returns && is_tag(statement.target)) {
      if (context != Context::Rewrite || !scope.frame().may_tag) {
        scope.error(statement.target.span,
                    "only a `rewrite`, or a helper that it calls, can set a tag");
      }
      result.expr.operands.push_back(check_tagging(statement, scope));
      continue;
    }
    Typed value = check_expression(statement.value, scope, context);
    if (returns) {
      result.type = value.type;
      result.expr.operands.push_back(std::move(value.expr));
    } else {
      bind_locals(statement.target, std::move(value), scope, result.expr.operands);
    }
  }
  return result;
}

std::vector<Typed> unpack(const Syntax& target, Typed value, Scope& scope,
                          std::vector<Expr>& steps) {
  const Place place = scope.place(target.span);
  if (!value.type.may_be(StaticType::kList)) {
    scope.error(value.expr.place.span,
                fmt::format("only a list can be unpacked, and this is {}", describe(value.type)));
  }
  const auto integer = [&](std::int64_t n) { return make_constant(Datum::integer(n), place); };
  const auto count = static_cast<std::int64_t>(target.children.size());
  const auto stars = std::ranges::count(target.children, Syntax::Kind::Starred, &Syntax::kind);
  if (stars > 1) scope.error(target.span, "only one new name of a list can have a `*`");

  const Slot list = scope.temporary();
  const std::int64_t most = stars == 0 ? count : std::numeric_limits<std::int64_t>::max();
  steps.push_back(make_bind(list, make_apply(Builtin::Unpack, place, std::move(value.expr),
                                             integer(count - stars), integer(most))));
  std::vector<Typed> parts;
  std::int64_t index = 0;
  for (const Syntax& item : target.children) {
    if (item.is(Syntax::Kind::Starred)) {
      const std::int64_t after = index + 1 - count;
      parts.push_back({make_apply(Builtin::Slice, place, make_read(list, place), integer(index),
                                  after == 0 ? make_constant({}, place) : integer(after),
                                  make_constant({}, place)),
                       StaticType::list_of(value.type.item_kinds)});
      index = after;
    } else {
      parts.push_back({make_apply(Builtin::Item, place, make_read(list, place), integer(index++)),
                       value.type.item()});
    }
  }
  return parts;
}

void bind_locals(const Syntax& target, Typed value, Scope& scope, std::vector<Expr>& steps) {
  if (target.is(Syntax::Kind::Name)) {
    const Slot slot = scope.declare(target.text, target.span, value.type);
    steps.push_back(make_bind(slot, std::move(value.expr)));
  } else if (is_sequence(target)) {
    std::vector<Typed> parts = unpack(target, std::move(value), scope, steps);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Syntax& item = target[i];
      bind_locals(item.is(Syntax::Kind::Starred) ? item[0] : item, std::move(parts[i]), scope,
                  steps);
    }
  } else {
    scope.error(target.span, "expected a name, or a list of names");
  }
}

}  // namespace reknit::dsl
