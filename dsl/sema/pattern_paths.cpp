// The part of the pattern checker for calls that name no op, and for chains of any length.

#include "dsl/sema/pattern_checker.h"

namespace reknit::dsl {

void PatternChecker::call_of_any_op(const CallSite& site, const Syntax& expr, Slot subject) {
  if (!site.keywords.empty()) {
    scope_.error(expr.span, "a call of any op has no keywords; pass its arguments by position");
    return declare_names_in(expr);
  }
  CallOf call{.result = subject,
              .open_ended = site.open_ended,
              .op = site.op_variable ? Term::of(*site.op_variable) : Term(),
              .rest_from = site.arguments.size()};
  for (const Syntax* argument : site.arguments) call.leading.push_back(term(*argument, {}));
  if (site.rest != nullptr) call.rest = term(*site.rest, {StaticType::kList});
  add(std::move(call), expr);
}

bool PatternChecker::is_chain(const Syntax& callee) {
  const Syntax& inner = callee.is(Syntax::Kind::Named) ? callee[0] : callee;
  return inner.is(Syntax::Kind::Call) && inner[0].is(Syntax::Kind::Name) &&
         inner[0].text == "chain";
}

void PatternChecker::chain(const Syntax& expr, Slot subject) {
  const bool is_named = expr[0].is(Syntax::Kind::Named);
  const Syntax& head = is_named ? expr[0][0] : expr[0];
  ChainOf chain{.result = subject};
  if (is_named) chain.path = Term::of(variable(expr[0], StaticType::list_of(StaticType::kNode)));
  const auto has_one_argument = [](const Syntax& call) {
    return call.children.size() == 2 && !call[1].is(Syntax::Kind::Starred) &&
           !call[1].is(Syntax::Kind::Keyword) && !call[1].is(Syntax::Kind::Ellipsis);
  };
  if (!has_one_argument(head) || !has_one_argument(expr)) {
    scope_.error(expr.span, "a chain takes its ops, and then one operand: `chain(a | b)(x)`");
    for (const Syntax& argument : std::span(expr.children).subspan(1)) declare_names_in(argument);
    return;
  }
  if (!is_wildcard(head[1])) chain.ops = resolve_group(head[1], scope_);
  add_copying_twins(chain.ops);
  narrow(subject, {StaticType::kTensor}, expr);
  chain.inner = slot_for(expr[1], {StaticType::kTensor});
  add(std::move(chain), expr);
}

}  // namespace reknit::dsl
