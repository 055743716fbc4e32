#include "dsl/sema/expression.h"

#include <algorithm>

#include <fmt/core.h>

#include "dsl/sema/assignment.h"
#include "dsl/sema/call.h"
#include "engine/ops/op_table.h"
#include "engine/support/spelling.h"

namespace reknit::dsl {
namespace {

using engine::Datum;
using Syntax = syntax::Expr;

bool is_meta(const Syntax& expr) { return expr.is(Syntax::Kind::Attribute) && expr.text == "meta"; }

/// A value may have a million users, and comparing their number with `bound` need not count them.
void limit_user_count(Expr& count, const Expr& bound) {
  if (!count.applies(Builtin::Len) || !count.operands[0].applies(Builtin::Users)) return;
  if (bound.kind != Expr::Kind::Constant || !bound.constant.is(Datum::Kind::Int)) return;
  count =
      make_apply(Builtin::UserCount, count.place, std::move(count.operands[0].operands[0]), bound);
}

/// A pattern's view also matches its copying twin, so a bound op may be either.
void add_copying_twins(std::vector<const engine::Op*>& ops) {
  for (std::size_t i = 0, count = ops.size(); i < count; ++i) {
    const engine::Op* twin = engine::copying_twin(*ops[i]);
    if (twin != nullptr && std::ranges::count(ops, twin) == 0) ops.push_back(twin);
  }
}

class ExpressionChecker {
 public:
  ExpressionChecker(Scope& scope, Context context) : scope_(scope), context_(context) {}

  Typed check(const Syntax& expr) {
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
      case Ellipsis:
        return mistake(expr, "`...` can only end the arguments of a call in a pattern");
      default: return mistake(expr, "expected an expression");
    }
  }

 private:
  Place place(const Syntax& expr) const { return scope_.place(expr.span); }

  /// What stands in for an expression that was reported, and causes no further report.
  Typed unknown(const Syntax& expr) const { return {make_constant({}, place(expr)), {}}; }

  Typed mistake(const Syntax& expr, std::string message, std::string_view code = "invalid") const {
    scope_.error(expr.span, std::move(message), code);
    return unknown(expr);
  }

  Typed check(const Syntax& expr, StaticType expected) {
    Typed typed = check(expr);
    typed.type = scope_.require(expr, typed.type, expected) ? both(typed.type, expected) : expected;
    return typed;
  }

  Expr condition(const Syntax& expr) {
    return check(expr, {StaticType::kNumber | StaticType::kList | StaticType::kNone |
                        StaticType::kString})
        .expr;
  }

  Typed name(const Syntax& expr) {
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

  Typed list(const Syntax& expr) {
    Expr result = make_expr(Expr::Kind::List, place(expr));
    unsigned items = 0;
    for (const Syntax& child : expr.children) {
      if (child.is(Syntax::Kind::Starred)) {
        Typed inner = check(child[0], {StaticType::kList});
        items |= inner.type.item_kinds;
        result.operands.push_back(
            make_expr(Expr::Kind::Splat, place(child), std::move(inner.expr)));
      } else {
        Typed item = check(child);
        items |= item.type.kinds;
        result.operands.push_back(std::move(item.expr));
      }
    }
    return {std::move(result), StaticType::list_of(items)};
  }

  Typed attribute(const Syntax& expr) {
    if (const BuiltinName* builtin = find_builtin(expr.text, BuiltinName::Form::Attribute)) {
      return {make_apply(builtin->builtin, place(expr), check(expr[0], builtin->first).expr),
              builtin->result};
    }
    if (is_meta(expr)) return mistake(expr, R"(write `.meta["key"]` or `"key" in value.meta`)");
    if (find_builtin(expr.text, BuiltinName::Form::Function) != nullptr) {
      return mistake(expr, fmt::format("`{0}` is a method: write `.{0}()`", expr.text));
    }
    std::vector<std::string_view> known = {"meta"};
    for (const BuiltinName& builtin : kBuiltins) known.push_back(builtin.name);
    return mistake(
        expr,
        fmt::format("unknown attribute `{}`{}", expr.text, engine::did_you_mean(expr.text, known)),
        "unknown-name");
  }

  /// The tag, or with `presence` whether there is one.
  Typed tag(const Syntax& meta, const Syntax& key, const Syntax& whole, bool presence) {
    return {make_apply(Builtin::Meta, place(whole), check(meta[0], {StaticType::kValue}).expr,
                       check(key, {StaticType::kString}).expr,
                       make_constant(Datum::boolean(presence), place(whole))),
            presence ? StaticType{StaticType::kBool} : StaticType{}};
  }

  Typed subscript(const Syntax& expr) {
    if (is_tag(expr)) return tag(expr[0], expr[1], expr, false);
    Typed object = check(expr[0]);
    if (object.type.is(StaticType::kValue) && object.type.may_be(StaticType::kTensor)) {
      return mistake(expr, "a tensor cannot be indexed; call `select` or `slice`");
    }
    if (!scope_.require(expr[0], object.type, {StaticType::kList})) return unknown(expr);
    if (!expr[1].is(Syntax::Kind::Slice)) {
      return {make_apply(Builtin::Item, place(expr), std::move(object.expr),
                         check(expr[1], {StaticType::kInt}).expr),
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

  Typed negation(Expr operand, const Syntax& whole) const {
    return {make_apply(Builtin::Not, place(whole), std::move(operand)), {StaticType::kBool}};
  }

  Typed logic(const Syntax& expr) {
    const auto kind = expr.text == "and" ? Expr::Kind::And : Expr::Kind::Or;
    Expr left = condition(expr[0]);
    return {make_expr(kind, place(expr), std::move(left), condition(expr[1])), {StaticType::kBool}};
  }

  Typed conditional(const Syntax& expr) {
    Typed yes = check(expr[0]);
    Typed no = check(expr[2]);
    return {make_expr(Expr::Kind::Conditional, place(expr), condition(expr[1]), std::move(yes.expr),
                      std::move(no.expr)),
            either(yes.type, no.type)};
  }

  Typed comparison(const Syntax& expr) {
    const std::string& op = expr.text;
    Typed result = op == "in" || op == "not in" ? membership(expr) : relation(expr);
    const bool negated = op == "!=" || op == "is not" || op == "not in";
    return negated ? negation(std::move(result.expr), expr) : result;
  }

  Typed membership(const Syntax& expr) {
    if (is_meta(expr[1])) return tag(expr[1], expr[0], expr, true);
    return {make_apply(Builtin::Contains, place(expr), check(expr[1], {StaticType::kList}).expr,
                       check(expr[0]).expr),
            {StaticType::kBool}};
  }

  Typed relation(const Syntax& expr) {
    const bool ordering = expr.text[0] == '<' || expr.text[0] == '>';
    Typed left = check(expr[0], ordering ? StaticType{StaticType::kNumber} : StaticType{});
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

  Typed arithmetic(const Syntax& expr) {
    static const std::map<std::string_view, Builtin> kOperators = {
        {"+", Builtin::Add},    {"-", Builtin::Subtract},     {"*", Builtin::Multiply},
        {"/", Builtin::Divide}, {"//", Builtin::FloorDivide}, {"%", Builtin::Modulo},
        {"**", Builtin::Power},
    };
    const auto found = kOperators.find(expr.text);
    if (found == kOperators.end())
      return mistake(expr, "`|` can only stand in a pattern; use `or`");
    const Builtin builtin = expr.is(Syntax::Kind::Unary) ? Builtin::Negate : found->second;
    const bool on_lists = builtin == Builtin::Add || builtin == Builtin::Multiply;
    StaticType allowed{StaticType::kNumber | (on_lists ? StaticType::kList : 0U)};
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
    if (result.type.may_be(StaticType::kTensor))
      result.expr.overloads = tensor_operator(expr, types);
    for (const StaticType type : types) {
      if (type.is(StaticType::kTensor) || type.is(StaticType::kList))
        result.type.kinds = type.kinds;
    }
    return result;
  }

  /// As in PyTorch, a number on the left changes places with the tensor.
  std::vector<Overload> tensor_operator(const Syntax& expr, std::vector<StaticType> types) const {
    CallSite site = operator_call(expr);
    std::vector<Overload> overloads = fitting_overloads(site, types, scope_, false);
    if (expr.is(Syntax::Kind::Binary) &&
        (expr.text == "+" || expr.text == "*" || expr.text == "-")) {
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

  Typed comprehension(const Syntax& expr) {
    Typed source = check(expr[2], {StaticType::kList});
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

  Typed call(const Syntax& expr) {
    std::optional<CallSite> site = resolve_call(expr, scope_);
    if (!site) return unknown(expr);
    if (site->op_variable) add_copying_twins(site->ops);
    if (site->open_ended && site->rest == nullptr)
      return mistake(expr, "`...` can only end a call in a pattern");
    if (site->helper != nullptr) return inline_def(*site, expr);

    Typed result{make_expr(Expr::Kind::Call, place(expr)), {0}};
    std::vector<StaticType> types;
    for (const Syntax* argument : site->arguments) {
      Typed operand = check(*argument);
      result.expr.operands.push_back(std::move(operand.expr));
      types.push_back(operand.type);
    }
    const BuiltinName* builtin = site->builtin;
    // `sum`, `max` and others are ops on a tensor, and built-in on anything else.
    const bool dual = builtin != nullptr && !site->ops.empty() && !types.empty() &&
                      !builtin->first.may_be(StaticType::kTensor) &&
                      types[0].may_be(StaticType::kTensor);
    if (builtin == nullptr || (dual && !overlap(types[0], builtin->first))) {
      if (context_ != Context::Rewrite) {
        return mistake(expr,
                       fmt::format("`{}` makes a node, which only `rewrite` can do", site->name));
      }
      add_overloads(*site, types, result, true);
      if (site->rest != nullptr) {
        result.expr.operands.push_back(make_expr(Expr::Kind::Splat, place(expr),
                                                 check(*site->rest, {StaticType::kList}).expr));
      }
      if (site->op_variable) result.expr.kind = Expr::Kind::CallBound;
      result.expr.slot = site->op_variable.value_or(0);
      return result.expr.overloads.empty() ? unknown(expr) : result;
    }
    if (dual && context_ == Context::Rewrite && !site->open_ended)
      add_overloads(*site, types, result, false);
    if (!site->keywords.empty() || site->open_ended || types.size() < builtin->least ||
        types.size() > builtin->most) {
      return result.expr.overloads.empty() ? wrong_arity(*builtin, expr) : result;
    }
    scope_.require(*site->arguments[0], types[0], builtin->first);
    result.expr.kind = Expr::Kind::Apply;
    result.expr.builtin = builtin->builtin;
    result.type = either(result.type, builtin->result);
    return result;
  }

  void add_overloads(const CallSite& site, std::span<const StaticType> types, Typed& call,
                     bool report) {
    call.expr.overloads = fitting_overloads(site, types, scope_, report);
    for (const Overload& overload : call.expr.overloads) {
      call.type = either(call.type, type_of_result(*overload.op));
    }
  }

  Typed wrong_arity(const BuiltinName& builtin, const Syntax& expr) const {
    const std::string count = builtin.least == builtin.most
                                  ? std::to_string(builtin.least)
                                  : fmt::format("{} to {}", builtin.least, builtin.most);
    return mistake(expr, fmt::format("`{}` takes {} positional argument{}", builtin.name, count,
                                     builtin.most == 1 ? "" : "s"));
  }

  Typed inline_def(const CallSite& site, const Syntax& expr) {
    const syntax::Declaration& def = *site.helper->declaration;
    if (def.kind != syntax::Declaration::Kind::Def) {
      return mistake(expr, fmt::format("`{}` is a pattern, which only `match` can use", site.name));
    }
    const auto arguments = helper_arguments(site, scope_);
    if (!arguments) return unknown(expr);
    const Context context = context_ == Context::Pattern ? Context::Condition : context_;
    Scope inside(scope_.frame(), *site.helper->module);
    Expr steps = make_expr(Expr::Kind::Sequence, place(expr));
    for (std::size_t i = 0; i < arguments->size(); ++i) {
      const syntax::Parameter& parameter = def.parameters[i];
      Typed value = (*arguments)[i] != nullptr ? check(*(*arguments)[i])
                                               : check_expression(parameter.value, inside, context);
      const Slot slot = inside.declare(parameter.name.text, parameter.name.span, value.type);
      steps.operands.push_back(make_bind(slot, std::move(value.expr)));
    }
    const Expansion expansion(scope_, *site.helper, expr.span);
    if (!expansion) return unknown(expr);
    Typed body = check_body(def.body, def.name.span, inside, context);
    steps.operands.push_back(std::move(body.expr));
    return {std::move(steps), body.type};
  }

  Scope& scope_;
  Context context_;
};

}  // namespace

bool is_tag(const Syntax& expr) { return expr.is(Syntax::Kind::Subscript) && is_meta(expr[0]); }

Typed check_expression(const Syntax& expr, Scope& scope, Context context) {
  return ExpressionChecker(scope, context).check(expr);
}

}  // namespace reknit::dsl
