// The part of the expression checker for `value`, `matches`, `reduce` and `tabulate`.

#include <utility>

#include <fmt/format.h>

#include "dsl/sema/expression_checker.h"
#include "dsl/sema/pattern_checker.h"

namespace reknit::dsl {
namespace {

/// The names in `expr` that `scope` has, with the first place of each.
void gather_captures(const syntax::Expr& expr, const Scope& scope,
                     std::vector<const syntax::Expr*>& captures) {
  using enum syntax::Expr::Kind;
  if ((expr.is(Name) || expr.is(Named)) && scope.find(expr.text) &&
      std::ranges::count(captures, expr.text, &syntax::Expr::text) == 0) {
    captures.push_back(&expr);
  }
  for (const syntax::Expr& child : expr.children) gather_captures(child, scope, captures);
}

}  // namespace

Typed ExpressionChecker::special_form(const CallSite& site, const Syntax& expr) {
  const BuiltinName& builtin = *site.builtin;
  if (!site.keywords.empty() || site.arguments.size() < builtin.least ||
      site.arguments.size() > builtin.most) {
    return wrong_arity(builtin, expr);
  }
  if (builtin.builtin == Builtin::Reduce) return reduce(site, expr);
  if (builtin.builtin == Builtin::Tabulate) return tabulate(site, expr);
  if (scope_.frame().checks(syntax::Declaration::Kind::Op)) {
    return mistake(expr, fmt::format("the body of an op knows only types, so it cannot use `{}`",
                                     builtin.name));
  }
  if (builtin.builtin == Builtin::Matches) return matches(site, expr);
  // The nodes that it makes are only computed.
  const bool may_tag = std::exchange(scope_.frame().may_tag, false);
  Typed constant = ExpressionChecker(scope_, Context::Rewrite)
                       .check(*site.arguments[0], {StaticType::kValue | StaticType::kList});
  scope_.frame().may_tag = may_tag;
  return {make_apply(Builtin::Evaluate, place(expr), std::move(constant.expr)), builtin.result};
}

/// The pattern gets copies of the names that it shares with the rule, so it binds none outside.
Typed ExpressionChecker::matches(const CallSite& site, const Syntax& expr) {
  Expr result = make_apply(Builtin::Matches, place(expr), check(*site.arguments[0]).expr);
  const Syntax& pattern = *site.arguments[1];
  if (pattern.is(Syntax::Kind::Name) && !is_wildcard(pattern) && !scope_.find(pattern.text) &&
      !scope_.constant(pattern)) {
    return mistake(pattern, fmt::format("a new name fits anything; a call is written `{}(...)`",
                                        pattern.text));
  }
  std::vector<const Syntax*> captures;
  gather_captures(pattern, scope_, captures);

  Scope inside(scope_.frame(), scope_.module());
  Probe probe{.subject = inside.temporary()};
  for (const Syntax* capture : captures) {
    const Slot outer = scope_.find(capture->text).value_or(0);
    scope_.mention(outer, capture->span);
    result.operands.push_back(make_read(outer, place(*capture)));
    const Slot copy = inside.temporary();
    inside.facts(copy) = scope_.facts(outer);
    inside.facts(copy).owner = nullptr;
    inside.facts(copy).bound = true;
    inside.alias(capture->text, copy);
  }
  PatternChecker(inside, probe.pattern.structure).constrain(pattern, probe.subject);

  probe.end = static_cast<Slot>(scope_.frame().slots.size());
  for (Slot slot = probe.subject; slot < probe.end; ++slot) {
    SlotFacts& facts = inside.facts(slot);
    if (!facts.bound) inside.report_unbound(facts.name, facts.place.span);
    facts.bound = true;
  }
  result.probe = std::make_shared<const Probe>(std::move(probe));
  return {std::move(result), site.builtin->result};
}

/// Outside a proof it is the `fake` of its type.
Typed ExpressionChecker::tabulate(const CallSite& site, const Syntax& expr) {
  if (scope_.frame().checks(syntax::Declaration::Kind::Rule))
    return mistake(expr, "`tabulate` can stand only in the body of an op");
  const Syntax& elements = *site.arguments[0];
  if (!elements.is(Syntax::Kind::Comprehension) || !elements[2].is(Syntax::Kind::Call) ||
      elements[2][0].text != "indices" || elements[2].children.size() != 2)
    return mistake(elements, "expected `[ELEMENT for i in indices(shape)]`");
  const Syntax fake{.kind = Syntax::Kind::Name, .span = expr[0].span, .text = "fake"};
  const Syntax& type = scope_.frame().rewritten.emplace_back(
      Syntax{.kind = Syntax::Kind::Call,
             .span = expr.span,
             .children = {fake, elements[2][1], *site.arguments[1]}});
  return {make_apply(Builtin::Tabulate, place(expr),
                     check(elements, StaticType::list_of(StaticType::kNumber)).expr,
                     check(*site.arguments[1]).expr, check(type).expr),
          site.builtin->result};
}

/// It becomes a loop that assigns `f(total, item)` to the total.
Typed ExpressionChecker::reduce(const CallSite& site, const Syntax& expr) {
  const Place at = place(expr);
  const auto integer = [&](std::int64_t n) { return make_constant(engine::Datum::integer(n), at); };
  const Expr none = make_constant({}, at);
  Typed items = check(*site.arguments[1], {StaticType::kList});
  const Slot list = scope_.temporary();
  const Expr all = make_read(list, items.expr.place);
  const bool has_start = site.arguments.size() == 3;
  Typed start = has_start
                    ? check(*site.arguments[2])
                    : Typed{make_apply(Builtin::Item, at, all, integer(0)), items.type.item()};

  // No text can spell these names.
  Scope inside(&scope_);
  const Slot total = inside.declare("the total", expr.span, start.type);
  const Slot item = inside.declare("an item", expr.span, items.type.item());
  const auto name_of = [&](Slot slot) {
    return Syntax{.kind = Syntax::Kind::Name,
                  .span = site.arguments[1]->span,
                  .text = inside.facts(slot).name};
  };
  const Syntax& step = scope_.frame().rewritten.emplace_back(
      Syntax{.kind = Syntax::Kind::Call,
             .span = expr.span,
             .children = {*site.arguments[0], name_of(total), name_of(item)}});
  const std::size_t errors = scope_.frame().diagnostics.error_count();
  Typed next = ExpressionChecker(inside, context_).check(step);
  const StaticType type = either(start.type, next.type);
  if (type.kinds != start.type.kinds && scope_.frame().diagnostics.error_count() == errors) {
    inside.facts(total).type = type;
    next = ExpressionChecker(inside, context_).check(step);
  }

  Expr loop = make_expr(Expr::Kind::Comprehension, at,
                        make_apply(Builtin::Slice, at, all, integer(has_start ? 0 : 1), none, none),
                        make_constant(engine::Datum::boolean(true), at),
                        make_bind(total, std::move(next.expr)));
  loop.slot = item;
  // The total starts as no mere copy, since a slot that is one counts as bound only once.
  Expr first = make_apply(Builtin::Item, at, make_expr(Expr::Kind::List, at, std::move(start.expr)),
                          integer(0));
  return {make_expr(Expr::Kind::Sequence, at, make_bind(list, std::move(items.expr)),
                    make_bind(total, std::move(first)), std::move(loop), make_read(total, at)),
          either(type, next.type)};
}

}  // namespace reknit::dsl
