#include "dsl/sema/pattern_checker.h"

#include <algorithm>

#include <fmt/format.h>

#include "dsl/sema/expression.h"
#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"

namespace reknit::dsl {
namespace {

void add_forms(const Overload& overload, std::span<const Term> terms, bool open_ended,
               CallOf& call) {
  Form form{.op = overload.op, .rest_to = overload.gap().second};
  for (std::size_t i = 0; i < overload.sources.size(); ++i) {
    const std::optional<engine::Datum>& default_value = overload.op->parameters[i].default_value;
    if (overload.sources[i] != engine::Placement::kOmitted) {
      form.arguments.push_back(terms[static_cast<std::size_t>(overload.sources[i])]);
    } else {
      form.arguments.push_back(open_ended || !default_value ? Term() : Term::of(*default_value));
    }
  }
  call.forms.push_back(form);
  if (form.op->is(engine::Trait::Commutative)) {
    std::swap(form.arguments[0], form.arguments[1]);
    form.commuted = true;
    call.forms.push_back(std::move(form));
  } else if (const engine::Op* twin = engine::copying_twin(*form.op);
             twin != nullptr && twin->parameters.size() == form.arguments.size()) {
    form.op = twin;
    call.forms.push_back(std::move(form));
  }
}

}  // namespace

Slot PatternChecker::find_or_declare(const Syntax& name) {
  const std::optional<Slot> known = scope_.find(name.text);
  return known ? *known : scope_.top().declare(name.text, name.span);
}

Slot PatternChecker::variable(const Syntax& name, StaticType type) {
  const Slot slot = find_or_declare(name);
  SlotFacts& facts = scope_.facts(slot);
  scope_.mention(slot, name.span);
  facts.bound = true;
  facts.matched = true;
  if (scope_.require(name, facts.type, type)) facts.type = both(facts.type, type);
  return slot;
}

void PatternChecker::narrow(Slot slot, StaticType found, const Syntax& expr) {
  StaticType& type = scope_.facts(slot).type;
  if (scope_.require(expr, found, type)) type = both(type, found);
}

Term PatternChecker::term(const Syntax& expr, StaticType expected) {
  if (const auto constant = scope_.constant(expr)) {
    scope_.require(expr, static_type_of(*constant), expected);
    return Term::of(*constant);
  }
  if (expr.is(Syntax::Kind::Name)) {
    return expr.text == "_" ? Term() : Term::of(variable(expr, expected));
  }
  const bool named = expr.is(Syntax::Kind::Named);
  const Slot slot = named ? variable(expr, expected) : scope_.temporary(expected);
  constrain(named ? expr[0] : expr, slot);
  return Term::of(slot);
}

Slot PatternChecker::slot_for(const Syntax& expr, StaticType expected) {
  const Term found = term(expr, expected);
  if (found.is_variable()) return found.slot;
  const Slot slot = scope_.temporary(expected);
  if (found.kind == Term::Kind::Constant) compute(expr, slot);
  return slot;
}

void PatternChecker::constrain(const Syntax& expr, Slot subject) {
  const bool tensor = scope_.facts(subject).type.may_be(StaticType::kTensor);
  using enum Syntax::Kind;
  if (scope_.constant(expr)) return compute(expr, subject);
  if (expr.is(Name) || expr.is(Named)) {
    const Term same = term(expr, scope_.facts(subject).type);
    if (same.is_variable())
      add(ValueOf{same.slot, make_read(subject, scope_.place(expr.span))}, expr);
  } else if (expr.is(Call)) {
    call(expr, subject);
  } else if (is_sequence(expr) || expr.is(Comprehension)) {
    list(expr, subject);
  } else if (expr.is(Binary) && expr.text == "|") {
    choice(expr, subject);
  } else if (expr.is(Subscript) && !expr[1].is(Slice) && names_results(expr[0])) {
    const Slot results = slot_for(expr[0], {StaticType::kList});
    add(ResultOf{subject, results, term(expr[1], {StaticType::kInt})}, expr);
  } else if ((expr.is(Binary) || expr.is(Unary)) && tensor && !is_about_sizes(expr)) {
    call_of(operator_call(expr), expr, subject);
  } else {
    compute(expr, subject);
  }
}

/// Whether arithmetic in a place that takes tensors is known to have none among its operands.
bool PatternChecker::is_about_sizes(const Syntax& expr) const {
  if (expr.is(Syntax::Kind::Binary) || expr.is(Syntax::Kind::Unary)) {
    return operator_call(expr).ops.empty() ||
           std::ranges::all_of(expr.children, [&](const Syntax& e) { return is_about_sizes(e); });
  }
  if (expr.is(Syntax::Kind::Subscript)) return !names_results(expr[0]);
  return expr.is(Syntax::Kind::Attribute) || !apparent_type(expr).may_be(StaticType::kTensor);
}

bool PatternChecker::names_results(const Syntax& expr) const {
  if (expr.is(Syntax::Kind::Call)) {
    // `max(x, dim)[0]` and `frexp(x)[0]` speak of the ops.
    const std::string& name = expr[0].text;
    const BuiltinName* builtin = find_builtin(name, BuiltinName::Form::Function);
    const Entity* own = scope_.module().find(name);
    return builtin == nullptr || !builtin->result.may_be(StaticType::kList) ||
           (own != nullptr && !own->is(syntax::Declaration::Kind::Def)) ||
           (builtin->builtin == Builtin::Frexp && expr.children.size() == 2 &&
            apparent_type(expr[1]).may_be(StaticType::kTensor));
  }
  if (!expr.is(Syntax::Kind::Name)) return false;
  const std::optional<Slot> slot = scope_.find(expr.text);
  return slot && scope_.facts(*slot).is_result;
}

/// What can be told of a pattern before it is checked, which is enough to choose overloads.
StaticType PatternChecker::apparent_type(const Syntax& expr) const {
  if (const auto constant = scope_.constant(expr)) return static_type_of(*constant);
  if (is_sequence(expr) || expr.is(Syntax::Kind::Comprehension)) return {StaticType::kList};
  const auto slot = expr.is(Syntax::Kind::Name) ? scope_.find(expr.text) : std::nullopt;
  return slot ? scope_.facts(*slot).type : StaticType();
}

void PatternChecker::compute(const Syntax& expr, Slot subject) {
  Typed value = check_expression(expr, scope_, Context::Pattern);
  narrow(subject, value.type, expr);
  add(ValueOf{subject, std::move(value.expr)}, expr);
}

void PatternChecker::call(const Syntax& expr, Slot subject) {
  if (is_chain(expr[0])) return chain(expr, subject);
  const std::optional<CallSite> site = resolve_call(expr, scope_);
  if (!site) return declare_names_in(expr);
  if (site->is_any_op) return call_of_any_op(*site, expr, subject);
  if (!site->ops.empty() && site->ops.front()->space == engine::kOwnSpace) {
    scope_.error(expr.span, fmt::format("a pattern cannot have `{}`; test a constant with `value`",
                                        site->name));
    return declare_names_in(expr);
  }
  if (site->helper != nullptr && site->helper->is(syntax::Declaration::Kind::Pattern)) {
    return use_named_pattern(*site, expr, subject);
  }
  const bool built_in = site->builtin != nullptr && (site->ops.empty() || !site->open_ended) &&
                        (site->ops.empty() || site->arguments.empty() ||
                         site->builtin->first.may_be(StaticType::kTensor) ||
                         scope_.facts(subject).type.is(StaticType::kNumber | StaticType::kNone) ||
                         !apparent_type(*site->arguments[0]).may_be(StaticType::kTensor));
  if (built_in || site->helper != nullptr) return compute(expr, subject);
  call_of(*site, expr, subject);
}

/// Keeps a faulty call from making its names look unbound further on.
void PatternChecker::declare_names_in(const Syntax& expr) {
  if (expr.is(Syntax::Kind::Name) && expr.text != "_" && !scope_.constant(expr)) {
    ++scope_.facts(variable(expr, {})).mentions;
  }
  const bool plain_call = expr.is(Syntax::Kind::Call) && expr[0].is(Syntax::Kind::Name);
  for (const Syntax& child : std::span(expr.children).subspan(plain_call ? 1 : 0)) {
    declare_names_in(child);
  }
}

void PatternChecker::call_of(const CallSite& site, const Syntax& expr, Slot subject) {
  std::vector<StaticType> types;
  types.reserve(site.arguments.size());
  for (const Syntax* argument : site.arguments) types.push_back(apparent_type(*argument));
  const std::vector<Overload> overloads = fitting_overloads(site, types, scope_);
  if (overloads.empty()) return declare_names_in(expr);

  StaticType result{0};
  std::ranges::fill(types, StaticType{0});
  std::vector<bool> is_shape(types.size());
  for (const Overload& overload : overloads) {
    const engine::Op& op = *overload.op;
    result = either(result, type_of_result(op));
    for (std::size_t i = 0; i < overload.sources.size(); ++i) {
      if (overload.sources[i] == engine::Placement::kOmitted) continue;
      const auto source = static_cast<std::size_t>(overload.sources[i]);
      const bool is_number = apparent_type(*site.arguments[source]).is(StaticType::kNumber);
      types[source] = either(types[source],
                             is_number ? type_of_argument(site, op, i) : type_of_argument(op, i));
      if (op.parameters[i].role == engine::Parameter::Role::Shape) is_shape[source] = true;
    }
  }
  narrow(subject, result, expr);

  std::vector<Term> terms;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Syntax& argument = *site.arguments[i];
    terms.push_back(is_shape[i] ? shape_term(argument, types[i]) : term(argument, types[i]));
  }
  CallOf call{.result = subject, .op = site.op_variable ? Term::of(*site.op_variable) : Term()};
  if (site.rest != nullptr) call.rest = term(*site.rest, {StaticType::kList});
  call.rest_from = site.positional();
  for (const Overload& overload : overloads) add_forms(overload, terms, site.open_ended, call);
  add(std::move(call), expr);
}

/// Rules see shapes resolved, so the -1 of a shape stands for whatever is there.
Term PatternChecker::shape_term(const Syntax& shape, StaticType expected) {
  if (!is_sequence(shape)) return term(shape, expected);
  Syntax& copy = scope_.frame().rewritten.emplace_back(shape);
  for (Syntax& size : copy.children) {
    if (scope_.constant(size) == engine::Datum::integer(-1)) {
      size = {.kind = Syntax::Kind::Name, .span = size.span, .text = "_"};
    }
  }
  return term(copy, expected);
}

}  // namespace reknit::dsl
