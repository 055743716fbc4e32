// The part of the expression checker for calls of ops, builtins, helpers and the host's functions.

#include <fmt/format.h>

#include "dsl/sema/assignment.h"
#include "dsl/sema/expression_checker.h"
#include "engine/ops/op_table.h"

namespace reknit::dsl {
namespace {

bool is_special(const BuiltinName* builtin) {
  return builtin != nullptr &&
         ((builtin->builtin >= Builtin::Evaluate && builtin->builtin <= Builtin::Reduce) ||
          builtin->builtin == Builtin::Tabulate);
}

/// Whether a rule speaks of elements. `indices` is also an op.
bool is_of_meanings(const CallSite& site, const Frame& frame) {
  return site.builtin != nullptr && site.ops.empty() &&
         site.builtin->builtin >= Builtin::Assuming && site.builtin->builtin < Builtin::Tabulate &&
         frame.checks(syntax::Declaration::Kind::Rule);
}

bool tests_for_tensor(const syntax::Expr& expr, const std::string& name) {
  const bool is_it = expr.is(syntax::Expr::Kind::Call) && expr.children.size() == 2 &&
                     expr[0].text == "is_tensor" && expr[1].text == name;
  return is_it || std::ranges::any_of(expr.children, [&](const syntax::Expr& child) {
           return tests_for_tensor(child, name);
         });
}

bool tests_for_tensor(const syntax::Declaration& def, const syntax::Parameter& parameter) {
  return std::ranges::any_of(def.body, [&](const syntax::Statement& line) {
    return tests_for_tensor(line.value, parameter.name.text);
  });
}

bool holds_objects(StaticType type) {
  return ((type.kinds | type.item_kinds) & StaticType::kObject) != 0;
}

/// Whether it is `y.meta`, or an item or an attribute of that at any depth.
bool reads_meta(const syntax::Expr& expr) {
  const bool is_attribute = expr.is(syntax::Expr::Kind::Attribute);
  return (is_attribute && expr.text == "meta") ||
         ((is_attribute || expr.is(syntax::Expr::Kind::Subscript)) && reads_meta(expr[0]));
}

}  // namespace

Typed ExpressionChecker::call(const Syntax& expr) {
  if (calls_a_value(expr[0])) return call_value(expr);
  if (expr[0].is(Syntax::Kind::Attribute) && scope_.module().find(expr[0].text) == nullptr) {
    if (std::optional<Typed> method = call_method_of_object(expr)) return std::move(*method);
  }
  std::optional<CallSite> site = resolve_call(expr, scope_, context_ == Context::Pattern);
  if (!site) return unknown(expr);
  if (site->is_any_op) return mistake(expr[0], "`_` stands for any op only in a pattern");
  if (site->op_variable) add_copying_twins(site->ops);
  if (site->open_ended && site->rest == nullptr)
    return mistake(expr, "`...` can only end a call in a pattern");
  if (site->helper != nullptr) {
    return site->helper->is(syntax::Declaration::Kind::Extern) ? call_host(*site, expr)
                                                               : inline_def(*site, expr);
  }
  if (is_special(site->builtin)) return special_form(*site, expr);
  if (is_of_meanings(*site, scope_.frame()))
    return mistake(expr, fmt::format("`{}` can stand only in the body of an op", site->name));

  Typed result{make_expr(Expr::Kind::Call, place(expr)), {0}};
  std::vector<StaticType> types;
  for (const Syntax* argument : site->arguments) {
    Typed operand = check(*argument);
    result.expr.operands.push_back(std::move(operand.expr));
    types.push_back(operand.type);
  }

  // `sum`, `max` and others are ops on a tensor, and built-in on anything else.
  const BuiltinName* builtin = site->builtin;
  const bool dual = builtin != nullptr && !site->ops.empty() &&
                    !builtin->first.may_be(StaticType::kTensor) &&
                    (types.empty() || types[0].may_be(StaticType::kTensor));
  if (builtin == nullptr ||
      (dual && (site->open_ended || (!types.empty() && !overlap(types[0], builtin->first)))))
    return call_op(*site, expr, types, std::move(result));
  if (dual && context_ == Context::Rewrite) add_overloads(*site, types, result, false);
  return call_builtin(*site, expr, types, std::move(result));
}

/// Only `get` can be called, since any other method could run any code.
std::optional<Typed> ExpressionChecker::call_method_of_object(const Syntax& expr) {
  const Syntax& method = expr[0];
  const Syntax& object = method[0];
  if (method.text != "get") {
    if (!reads_meta(object) || find_builtin(method.text, BuiltinName::Form::Function) != nullptr)
      return std::nullopt;
    return mistake(method,
                   "a rule cannot call the methods of an object; pass it to an `extern def`");
  }
  if (!reads_meta(object) && !(object.is(Syntax::Kind::Name) && scope_.find(object.text)))
    return std::nullopt;
  if (expr.children.size() != 2 && expr.children.size() != 3)
    return mistake(expr, "`get` takes a key, and may take a default");
  const auto made = [&](Syntax::Kind kind, std::string text, std::vector<Syntax> children) {
    return Syntax{
        .kind = kind, .span = expr.span, .text = std::move(text), .children = std::move(children)};
  };
  return check(scope_.frame().rewritten.emplace_back(
      made(Syntax::Kind::Conditional, "",
           {made(Syntax::Kind::Subscript, "", {object, expr[1]}),
            made(Syntax::Kind::Comparison, "in", {expr[1], object}),
            expr.children.size() == 3 ? expr[2] : made(Syntax::Kind::Name, "None", {})})));
}

/// Whether it is a variable that holds any op, or a chain. The parameter of a helper that is
/// checked by itself may be either.
bool ExpressionChecker::calls_a_value(const Syntax& callee) const {
  const auto slot = callee.is(Syntax::Kind::Name) ? scope_.find(callee.text) : std::nullopt;
  if (!slot || !scope_.facts(*slot).ops.empty()) return false;
  const StaticType type = scope_.facts(*slot).type;
  return type.kinds == StaticType::kOp ||
         (type.kinds == StaticType::kList && type.item_kinds == StaticType::kNode) ||
         (type.may_be(StaticType::kOp) && !is_callable(callee.text, scope_));
}

Typed ExpressionChecker::call_value(const Syntax& expr) {
  Typed callee = name(expr[0]);
  if (context_ != Context::Rewrite) {
    return mistake(expr,
                   fmt::format("`{}` makes a node, which only `rewrite` can do", expr[0].text));
  }
  Syntax& arguments =
      scope_.frame().rewritten.emplace_back(Syntax{.kind = Syntax::Kind::List, .span = expr.span});
  arguments.children.assign(expr.children.begin() + 1, expr.children.end());
  if (std::ranges::count(arguments.children, Syntax::Kind::Keyword, &Syntax::kind) != 0)
    return mistake(expr, "a call of any op has no keywords; pass its arguments by position");
  const bool is_chain = callee.type.is(StaticType::kList);
  if (is_chain && arguments.children.size() != 1)
    return mistake(expr, fmt::format("the chain `{}` takes one tensor", expr[0].text));
  return {
      make_expr(Expr::Kind::CallValue, place(expr), std::move(callee.expr), list(arguments).expr),
      is_chain ? StaticType{StaticType::kTensor} : StaticType()};
}

Typed ExpressionChecker::call_op(const CallSite& site, const Syntax& expr,
                                 std::span<const StaticType> types, Typed result) {
  if (context_ != Context::Rewrite)
    return mistake(expr, fmt::format("`{}` makes a node, which only `rewrite` can do", site.name));
  if (!site.ops.empty() && site.ops.front() == &engine::fake_op() &&
      scope_.frame().checks(syntax::Declaration::Kind::Rule))
    return mistake(expr, "`fake` gives only a type, so it can stand only in the body of an op");
  add_overloads(site, types, result, true);
  if (site.rest != nullptr) {
    result.expr.operands.push_back(
        make_expr(Expr::Kind::Splat, place(expr), check(*site.rest, {StaticType::kList}).expr));
  }
  if (site.op_variable) result.expr.kind = Expr::Kind::CallBound;
  result.expr.slot = site.op_variable.value_or(0);
  return result.expr.overloads.empty() ? unknown(expr) : result;
}

/// `result` has the operands, and the overloads if the first may be a tensor.
Typed ExpressionChecker::call_builtin(const CallSite& site, const Syntax& expr,
                                      std::span<const StaticType> types, Typed result) {
  const BuiltinName& builtin = *site.builtin;
  if (!site.keywords.empty() || site.open_ended || types.size() < builtin.least ||
      types.size() > builtin.most) {
    return result.expr.overloads.empty() ? wrong_arity(builtin, expr) : result;
  }
  const bool casts = builtin.builtin == Builtin::ToFloat || builtin.builtin == Builtin::ToInt;
  if (casts && types[0].is(StaticType::kTensor)) {
    return mistake(
        expr,
        fmt::format("`{}` takes a number; a tensor is converted by `to`, and read by `value`",
                    builtin.name),
        "type");
  }
  scope_.require(*site.arguments[0], types[0], builtin.first);
  result.expr.kind = Expr::Kind::Apply;
  result.expr.builtin = builtin.builtin;
  result.type =
      either(result.type,
             builtin.builtin == Builtin::Sorted ? both(types[0], builtin.result) : builtin.result);
  if (builtin.result.item().may_be(StaticType::kList) && builtin.result.is(StaticType::kList) &&
      std::ranges::any_of(types, holds_objects))
    result.type.item_kinds = StaticType::from_host().kinds;
  return result;
}

void ExpressionChecker::add_overloads(const CallSite& site, std::span<const StaticType> types,
                                      Typed& call, bool report) {
  call.expr.overloads = fitting_overloads(site, types, scope_, report);
  for (const Overload& overload : call.expr.overloads) {
    call.type = either(call.type, type_of_result(*overload.op));
  }
}

Typed ExpressionChecker::wrong_arity(const BuiltinName& builtin, const Syntax& expr) const {
  const std::string count = builtin.least == builtin.most
                                ? std::to_string(builtin.least)
                                : fmt::format("{} to {}", builtin.least, builtin.most);
  return mistake(expr, fmt::format("`{}` takes {} positional argument{}", builtin.name, count,
                                   builtin.most == 1 ? "" : "s"));
}

Typed ExpressionChecker::inline_def(const CallSite& site, const Syntax& expr) {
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
    // The helper may test for None or for a tensor, and what it does otherwise is then never done.
    const bool is_told_apart =
        value.type.is(StaticType::kNone) ||
        (value.type.is(StaticType::kNumber) && tests_for_tensor(def, parameter));
    const Slot slot = inside.declare(parameter.name.text, parameter.name.span,
                                     is_told_apart ? StaticType() : value.type);
    steps.operands.push_back(make_bind(slot, std::move(value.expr)));
  }
  const Expansion expansion(scope_, *site.helper, expr.span);
  if (!expansion) return unknown(expr);
  Typed body = check_body(def.body, def.name.span, inside, context);
  steps.operands.push_back(std::move(body.expr));
  return {std::move(steps), body.type};
}

Typed ExpressionChecker::call_host(const CallSite& site, const Syntax& expr) {
  const auto arguments = helper_arguments(site, scope_);
  if (!arguments) return unknown(expr);
  Expr call =
      make_apply(Builtin::CallHost, place(expr), make_constant(site.helper->value, place(expr[0])));
  Scope inside(scope_.frame(), *site.helper->module);
  for (std::size_t i = 0; i < arguments->size(); ++i) {
    const Syntax* argument = (*arguments)[i];
    Typed value = argument != nullptr
                      ? check(*argument)
                      : check_expression(site.helper->declaration->parameters[i].value, inside,
                                         Context::Condition);
    if (argument != nullptr &&
        value.type.is(StaticType::kTensor | StaticType::kNode | StaticType::kOp)) {
      scope_.error(argument->span,
                   fmt::format("`{}` cannot take {}; pass numbers, strings, lists or dtypes",
                               site.name, describe(value.type)),
                   "type");
    }
    call.operands.push_back(std::move(value.expr));
  }
  return {std::move(call), StaticType::from_host()};
}

}  // namespace reknit::dsl
