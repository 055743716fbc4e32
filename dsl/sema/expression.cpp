#include "dsl/sema/expression.h"

#include <algorithm>

#include <fmt/format.h>

#include "dsl/sema/assignment.h"
#include "dsl/sema/call.h"
#include "dsl/sema/expression_checker.h"
#include "engine/ops/op_table.h"
#include "engine/support/spelling.h"

namespace reknit::dsl {
namespace {

using engine::Datum;

bool is_meta(const syntax::Expr& expr) {
  return expr.is(syntax::Expr::Kind::Attribute) && expr.text == "meta";
}

/// A value may have a million users, and comparing their number with `bound` need not count them.
void limit_user_count(Expr& count, const Expr& bound) {
  if (!count.applies(Builtin::Len) || !count.operands[0].applies(Builtin::Users)) return;
  if (bound.kind != Expr::Kind::Constant || !bound.constant.is(Datum::Kind::Int)) return;
  count =
      make_apply(Builtin::UserCount, count.place, std::move(count.operands[0].operands[0]), bound);
}

}  // namespace

Typed ExpressionChecker::check(const Syntax& expr) {
  if (const std::optional<Datum> constant = scope_.constant(expr)) {
    Typed typed = {make_constant(*constant, place(expr)), static_type_of(*constant)};
    typed.expr.is_limit = scope_.reads_limit(expr);
    return typed;
  }
  using enum Syntax::Kind;
  switch (expr.kind) {
    case Name: return name(expr);
    case List:
    case Tuple: return list(expr);
    case Attribute: return attribute(expr);
    case Subscript: return subscript(expr);
    case Call: return call(expr);
    case Unary: return expr.text == "not" ? negation(condition(expr[0]), expr) : arithmetic(expr);
    case Binary: return expr.text == "and" || expr.text == "or" ? logic(expr) : arithmetic(expr);
    case Comparison: return comparison(expr);
    case Conditional: return conditional(expr);
    case Comprehension: return comprehension(expr);
    case Integer: return mistake(expr, "the integer does not fit in 64 bits");
    case Starred: return mistake(expr, "`*` can only stand before an item of a list");
    case Named: return mistake(expr, "`:=` can only name a part of a pattern");
    case Ellipsis: return mistake(expr, "`...` can only end the arguments of a call in a pattern");
    default: return mistake(expr, "expected an expression");
  }
}

Typed ExpressionChecker::mistake(const Syntax& expr, std::string message,
                                 std::string_view code) const {
  scope_.error(expr.span, std::move(message), code);
  return unknown(expr);
}

Typed ExpressionChecker::check(const Syntax& expr, StaticType expected) {
  Typed typed = check(expr);
  typed.type = scope_.require(expr, typed.type, expected) ? both(typed.type, expected) : expected;
  return typed;
}

Expr ExpressionChecker::condition(const Syntax& expr) {
  return check(expr,
               {StaticType::kNumber | StaticType::kList | StaticType::kNone | StaticType::kString})
      .expr;
}

Typed ExpressionChecker::name(const Syntax& expr) {
  if (expr.text == "_") return mistake(expr, "`_` stands for nothing that can be read");
  std::optional<Slot> slot = scope_.find(expr.text);
  if (!slot && context_ == Context::Pattern) {
    slot = scope_.top().declare(expr.text, expr.span);
    scope_.facts(*slot).bound = false;
  }
  if (!slot) return scope_.report_unbound(expr.text, expr.span), unknown(expr);
  scope_.mention(*slot, expr.span);
  return {make_read(*slot, place(expr)), scope_.facts(*slot).type};
}

Typed ExpressionChecker::list(const Syntax& expr) {
  Expr result = make_expr(Expr::Kind::List, place(expr));
  unsigned items = 0;
  for (const Syntax& child : expr.children) {
    if (child.is(Syntax::Kind::Starred)) {
      Typed inner = check(child[0], {StaticType::kList});
      items |= inner.type.item_kinds;
      result.operands.push_back(make_expr(Expr::Kind::Splat, place(child), std::move(inner.expr)));
    } else {
      Typed item = check(child);
      items |= item.type.kinds;
      result.operands.push_back(std::move(item.expr));
    }
  }
  return {std::move(result), StaticType::list_of(items)};
}

Typed ExpressionChecker::attribute(const Syntax& expr) {
  const BuiltinName* builtin = find_builtin(expr.text, BuiltinName::Form::Attribute);
  Typed object = check(expr[0]);
  if (object.type.may_be(StaticType::kObject))
    return attribute_of_object(expr, std::move(object), builtin);
  if (builtin != nullptr) {
    scope_.require(expr[0], object.type, builtin->first);
    return {make_apply(builtin->builtin, place(expr), std::move(object.expr)), builtin->result};
  }
  if (is_meta(expr)) return mistake(expr, R"(write `.meta["key"]` or `"key" in value.meta`)");
  if (find_builtin(expr.text, BuiltinName::Form::Function) != nullptr) {
    return mistake(expr, fmt::format("`{0}` is a method: write `.{0}()`", expr.text));
  }
  std::vector<std::string_view> known = {"meta"};
  for (const BuiltinName& other : kBuiltins) known.push_back(other.name);
  return unknown_attribute(expr, known);
}

Typed ExpressionChecker::unknown_attribute(const Syntax& expr,
                                           std::span<const std::string_view> known) const {
  return mistake(
      expr,
      fmt::format("unknown attribute `{}`{}", expr.text, engine::did_you_mean(expr.text, known)),
      "unknown-name");
}

/// It may turn out to be no object, and then has the `builtin` attribute if there is one.
Typed ExpressionChecker::attribute_of_object(const Syntax& expr, Typed object,
                                             const BuiltinName* builtin) {
  const Place at = place(expr);
  const auto attribute_of = [&](Expr owner) {
    return make_apply(Builtin::GetAttribute, at, std::move(owner),
                      make_constant(Datum::string(scope_.frame().constants.copy(expr.text)), at));
  };
  if (object.expr.applies(Builtin::IntInfo) || object.expr.applies(Builtin::FloatInfo)) {
    const auto known =
        std::span(kLimitNames)
            .first(object.expr.applies(Builtin::IntInfo) ? kIntegerLimits : kLimitNames.size());
    if (std::ranges::count(known, expr.text) == 0) return unknown_attribute(expr, known);
    return {attribute_of(std::move(object.expr)), {StaticType::kInt | StaticType::kFloat}};
  }
  if (builtin == nullptr) return {attribute_of(std::move(object.expr)), StaticType::from_host()};
  const Slot slot = scope_.temporary();
  const Expr owner = make_read(slot, object.expr.place);
  return {make_expr(Expr::Kind::Sequence, at, make_bind(slot, std::move(object.expr)),
                    make_expr(Expr::Kind::Conditional, at, make_apply(Builtin::IsObject, at, owner),
                              attribute_of(owner), make_apply(builtin->builtin, at, owner))),
          StaticType::from_host()};
}

/// The tag, or with `presence` whether there is one.
Typed ExpressionChecker::tag(const Syntax& meta, const Syntax& key, const Syntax& whole,
                             bool presence) {
  return {make_apply(Builtin::Meta, place(whole),
                     check(meta[0], {StaticType::kValue | StaticType::kNode | StaticType::kList,
                                     StaticType::kValue})
                         .expr,
                     check(key, {StaticType::kString}).expr,
                     make_constant(Datum::boolean(presence), place(whole))),
          presence ? StaticType{StaticType::kBool} : StaticType::from_host()};
}

Typed ExpressionChecker::subscript(const Syntax& expr) {
  if (is_tag(expr)) return tag(expr[0], expr[1], expr, false);
  Typed object = check(expr[0]);
  if (object.type.is(StaticType::kValue) && object.type.may_be(StaticType::kTensor)) {
    return mistake(expr, "a tensor cannot be indexed; call `select` or `slice`");
  }
  if (!scope_.require(expr[0], object.type, {StaticType::kList})) return unknown(expr);
  if (!expr[1].is(Syntax::Kind::Slice)) {
    const bool takes_keys = object.type.may_be(StaticType::kObject);
    return {
        make_apply(Builtin::Item, place(expr), std::move(object.expr),
                   check(expr[1], takes_keys ? StaticType() : StaticType{StaticType::kInt}).expr),
        object.type.item()};
  }
  Expr slice = make_apply(Builtin::Slice, place(expr), std::move(object.expr));
  for (const Syntax& bound : expr[1].children) {
    slice.operands.push_back(bound.is(Syntax::Kind::Omitted)
                                 ? make_constant({}, place(expr))
                                 : check(bound, {StaticType::kInt | StaticType::kNone}).expr);
  }
  return {std::move(slice), StaticType::list_of(object.type.item_kinds)};
}

Typed ExpressionChecker::negation(Expr operand, const Syntax& whole) const {
  return {make_apply(Builtin::Not, place(whole), std::move(operand)), {StaticType::kBool}};
}

Typed ExpressionChecker::logic(const Syntax& expr) {
  const auto kind = expr.text == "and" ? Expr::Kind::And : Expr::Kind::Or;
  Expr left = condition(expr[0]);
  return {make_expr(kind, place(expr), std::move(left), condition(expr[1])), {StaticType::kBool}};
}

Typed ExpressionChecker::conditional(const Syntax& expr) {
  Typed yes = check(expr[0]);
  Typed no = check(expr[2]);
  return {make_expr(Expr::Kind::Conditional, place(expr), condition(expr[1]), std::move(yes.expr),
                    std::move(no.expr)),
          either(yes.type, no.type)};
}

Typed ExpressionChecker::comparison(const Syntax& expr) {
  const std::string& op = expr.text;
  const bool is_about_ops =
      op[0] != '<' && op[0] != '>' && holds_op(expr[0]) && names_ops(expr[1], scope_);
  const auto of_values = [&] { return op.ends_with("in") ? membership(expr) : relation(expr); };
  Typed result = is_about_ops ? membership_in_group(expr) : of_values();
  const bool negated = op == "!=" || op == "is not" || op == "not in";
  return negated ? negation(std::move(result.expr), expr) : result;
}

Typed ExpressionChecker::membership(const Syntax& expr) {
  if (is_meta(expr[1])) return tag(expr[1], expr[0], expr, true);
  return {make_apply(Builtin::Contains, place(expr),
                     check(expr[1], {StaticType::kList | StaticType::kString}).expr,
                     check(expr[0]).expr),
          {StaticType::kBool}};
}

/// In a pattern, a name that is not yet bound may be a variable although an op has it too.
bool ExpressionChecker::holds_op(const Syntax& expr) const {
  if (context_ != Context::Pattern) return true;
  const auto slot = expr.is(Syntax::Kind::Name) ? scope_.find(expr.text) : std::nullopt;
  return slot && scope_.facts(*slot).type.kinds == StaticType::kOp;
}

Typed ExpressionChecker::membership_in_group(const Syntax& expr) {
  Expr called = check(expr[0], {StaticType::kOp | StaticType::kNode}).expr;
  std::vector<const engine::Op*> ops = resolve_group(expr[1], scope_);
  add_copying_twins(ops);
  const std::span<Datum> items = scope_.frame().constants.allocate<Datum>(ops.size());
  std::ranges::transform(ops, items.begin(), [](const engine::Op* op) { return Datum::of(*op); });
  return {
      make_apply(Builtin::Contains, place(expr), make_constant(Datum::list(items), place(expr[1])),
                 make_apply(Builtin::OpOf, place(expr[0]), std::move(called))),
      {StaticType::kBool}};
}

Typed ExpressionChecker::relation(const Syntax& expr) {
  const bool ordering = expr.text[0] == '<' || expr.text[0] == '>';
  Typed left = check(expr[0]);
  if (ordering && left.type.is(StaticType::kTensor)) {
    return mistake(expr, "a sign compares only numbers; for tensors, call `lt`, `le`, `gt` or `ge`",
                   "type");
  }
  if (ordering) scope_.require(expr[0], left.type, {StaticType::kNumber});
  StaticType comparable =
      ordering ? StaticType{StaticType::kNumber} : either(left.type, {StaticType::kNone});
  if (comparable.may_be(StaticType::kNumber)) comparable.kinds |= StaticType::kNumber;
  if (left.type.may_be(StaticType::kDevice | StaticType::kString)) {
    comparable.kinds |= StaticType::kDevice | StaticType::kString;
  }
  Typed right = check(expr[1], left.type.is(StaticType::kNone) ? StaticType{} : comparable);
  limit_user_count(left.expr, right.expr);
  limit_user_count(right.expr, left.expr);
  if (expr.text[0] == '>') std::swap(left, right);
  Builtin builtin = Builtin::Equal;
  if (ordering) builtin = expr.text.size() == 1 ? Builtin::Less : Builtin::AtMost;
  return {make_apply(builtin, place(expr), std::move(left.expr), std::move(right.expr)),
          {StaticType::kBool}};
}

Typed ExpressionChecker::arithmetic(const Syntax& expr) {
  static const std::map<std::string_view, Builtin> kOperators = {
      {"+", Builtin::Add},    {"-", Builtin::Subtract},     {"*", Builtin::Multiply},
      {"/", Builtin::Divide}, {"//", Builtin::FloorDivide}, {"%", Builtin::Modulo},
      {"**", Builtin::Power}, {"<<", Builtin::ShiftLeft},   {">>", Builtin::ShiftRight},
      {"&", Builtin::BitAnd}, {"|", Builtin::BitOr},
  };
  if (expr.text == "|" && context_ == Context::Pattern)
    return mistake(expr, "in a pattern, `|` stands only between whole alternatives");
  const Builtin builtin = expr.is(Syntax::Kind::Unary) ? Builtin::Negate : kOperators.at(expr.text);
  const bool on_lists = builtin == Builtin::Add || builtin == Builtin::Multiply;
  StaticType allowed{StaticType::kNumber | (on_lists ? StaticType::kList : 0U)};
  if (builtin >= Builtin::ShiftLeft && builtin <= Builtin::BitOr)
    allowed.kinds &= ~StaticType::kFloat;
  if (context_ == Context::Rewrite) allowed.kinds |= StaticType::kTensor;

  Typed result{make_apply(builtin, place(expr)), {0}};
  std::vector<StaticType> types;
  for (const Syntax& child : expr.children) {
    Typed operand = check(child, allowed);
    result.expr.operands.push_back(std::move(operand.expr));
    result.type = either(result.type, types.emplace_back(operand.type));
  }
  if (builtin == Builtin::Divide || builtin == Builtin::Power)
    result.type.kinds |= StaticType::kFloat;
  if (result.type.may_be(StaticType::kBool)) result.type.kinds |= StaticType::kInt;
  if (result.type.may_be(StaticType::kTensor)) result.expr.overloads = tensor_operator(expr, types);
  for (const StaticType type : types) {
    if (type.is(StaticType::kTensor) || type.is(StaticType::kList)) result.type.kinds = type.kinds;
  }
  return result;
}

/// As in PyTorch, a number on the left changes places with the tensor.
std::vector<Overload> ExpressionChecker::tensor_operator(const Syntax& expr,
                                                         std::vector<StaticType> types) const {
  CallSite site = operator_call(expr);
  std::vector<Overload> overloads = fitting_overloads(site, types, scope_, false);
  if (expr.is(Syntax::Kind::Binary) &&
      std::string_view("+*-&|").find(expr.text) != std::string_view::npos) {
    if (expr.text == "-") site.ops = engine::overloads_of("aten", "rsub");
    std::swap(types[0], types[1]);
    for (Overload& swapped : fitting_overloads(site, types, scope_, false)) {
      std::swap(swapped.sources[0], swapped.sources[1]);
      overloads.push_back(std::move(swapped));
    }
  }
  // A parameter of a helper may be anything, and so may well be a number.
  const auto is_tensor = [](StaticType type) { return type.is(StaticType::kTensor); };
  if (overloads.empty() && std::ranges::any_of(types, is_tensor))
    scope_.error(expr.span, "no op does this; `reciprocal(x) * n` is `n / x`");
  return overloads;
}

Typed ExpressionChecker::comprehension(const Syntax& expr) {
  Typed source = check(expr[2]);
  constexpr StaticType kList{StaticType::kList};
  if (source.type.kinds == StaticType::kString) {
    source.type = StaticType::list_of(StaticType::kString);
  } else {
    source.type = scope_.require(expr[2], source.type, kList) ? both(source.type, kList) : kList;
  }
  Scope inside(&scope_);
  ExpressionChecker checker(inside, context_);
  const Slot item = scope_.temporary(source.type.item());
  Expr filter = make_expr(Expr::Kind::Sequence, place(expr));
  bind_locals(expr[1], {make_read(item, place(expr[1])), source.type.item()}, inside,
              filter.operands);
  Expr passes = make_constant(Datum::boolean(true), place(expr));
  for (const Syntax& test : std::span(expr.children).subspan(3)) {
    passes = make_expr(Expr::Kind::And, place(test), std::move(passes), checker.condition(test));
  }
  filter.operands.push_back(std::move(passes));
  Typed element = checker.check(expr[0]);
  Expr result = make_expr(Expr::Kind::Comprehension, place(expr), std::move(source.expr),
                          std::move(filter), std::move(element.expr));
  result.slot = item;
  return {std::move(result), StaticType::list_of(element.type.kinds)};
}

bool is_tag(const syntax::Expr& expr) {
  return expr.is(syntax::Expr::Kind::Subscript) && is_meta(expr[0]);
}

Typed check_expression(const syntax::Expr& expr, Scope& scope, Context context) {
  return ExpressionChecker(scope, context).check(expr);
}

}  // namespace reknit::dsl
