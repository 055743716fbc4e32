#include "dsl/sema/contract.h"

#include <algorithm>
#include <numeric>

#include "dsl/sema/pattern_checker.h"

namespace reknit::dsl {
namespace {

/// Whether all its arguments can be had from the parameters and the tensor that it stands for.
bool is_determined(const Constraint& constraint, Slot subject) {
  const auto* call = constraint.as<CallOf>();
  if (call == nullptr || call->is_of_any_op() || call->op.is_variable() || call->rest.is_variable())
    return false;
  const Form& form = call->forms.front();
  for (std::size_t i = 0; i < form.arguments.size(); ++i) {
    const bool is_own_shape =
        call->result == subject && form.op->parameters[i].role == engine::Parameter::Role::Shape;
    if (form.arguments[i].kind == Term::Kind::Any && !is_own_shape) return false;
  }
  return true;
}

}  // namespace

bool has_contract(const Entity& pattern) {
  const std::vector<syntax::Section>& sections = pattern.declaration->sections;
  return sections.size() > 1 && sections.back().keyword.text == "means";
}

std::vector<Constraint> check_contract(const Entity& pattern, Scope& scope) {
  const syntax::Declaration& declaration = *pattern.declaration;
  for (const syntax::Parameter& parameter : declaration.parameters)
    scope.declare(parameter.name.text, parameter.name.span);
  const Slot subject = scope.temporary();
  const syntax::Section& means = declaration.sections.back();
  std::vector<Constraint> calls;
  PatternChecker(scope, calls).statements(means, subject);

  const auto is_new_name = [&](const SlotFacts& facts) { return !facts.name.empty(); };
  const std::deque<SlotFacts>& slots = scope.frame().slots;
  if (calls.empty() || std::any_of(slots.begin() + subject, slots.end(), is_new_name) ||
      !std::ranges::all_of(calls,
                           [&](const Constraint& each) { return is_determined(each, subject); })) {
    scope.error(
        means.keyword.span,
        "`means` holds one nest of calls on the parameters; only the shape of the outermost "
        "may be `_`");
  }
  return calls;
}

Contract::Contract(const Entity& pattern)
    : subject_(static_cast<Slot>(pattern.declaration->parameters.size())) {
  Diagnostics diagnostics;
  References references;
  CustomOps custom_ops;
  const Host host;
  Frame frame{diagnostics, constants_, references, custom_ops, host, pattern.declaration};
  Scope scope(frame, *pattern.module);
  meaning_ = check_contract(pattern, scope);

  // The checker has learnt the parameters' types, of which the alternatives must not know.
  for (SlotFacts& facts : frame.slots) facts.type = {};
  std::vector<Slot> parameters(subject_);
  std::iota(parameters.begin(), parameters.end(), 0);
  std::vector<Constraint>& structure = spellings_.pattern.structure;
  OneOf alternatives = PatternChecker(scope, structure).expand(pattern, parameters, subject_);
  alternatives.named = nullptr;  // Or else the contract would stand in for them here too.
  structure.push_back({std::move(alternatives), pattern.place()});
  diagnostics.throw_if_errors();
  spellings_.variables.resize(frame.slots.size());
  for (const Slot slot : parameters) spellings_.variables[slot].name = frame.slots[slot].name;
}

}  // namespace reknit::dsl
