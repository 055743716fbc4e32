// The part of the pattern checker for `a | b` and for named patterns, whose sections are
// alternatives.

#include <algorithm>
#include <utility>

#include "dsl/sema/contract.h"
#include "dsl/sema/pattern_checker.h"

namespace reknit::dsl {
namespace {

/// Lets each alternative narrow the types of slots by itself, and then keeps what any allows.
class Alternatives {
 public:
  explicit Alternatives(Frame& frame) : frame_(frame) {
    for (const SlotFacts& facts : frame.slots) before_.push_back(facts.type);
    after_.assign(before_.size(), StaticType{0});
  }
  void next() {
    for (std::size_t slot = 0; slot < before_.size(); ++slot) {
      after_[slot] = either(after_[slot], std::exchange(frame_.slots[slot].type, before_[slot]));
    }
  }
  void finish() {
    for (std::size_t slot = 0; slot < after_.size(); ++slot) {
      if (after_[slot].kinds != 0) frame_.slots[slot].type = after_[slot];
    }
  }

 private:
  Frame& frame_;
  std::vector<StaticType> before_;
  std::vector<StaticType> after_;
};

}  // namespace

void PatternChecker::choice(const Syntax& expr, Slot subject) {
  OneOf choice{.subject = subject};
  Alternatives alternatives(scope_.frame());
  for (const Syntax& side : expr.children) {
    PatternChecker(scope_, choice.alternatives.emplace_back().structure).constrain(side, subject);
    alternatives.next();
  }
  alternatives.finish();
  add(std::move(choice), expr);
}

void PatternChecker::use_named_pattern(const CallSite& site, const Syntax& expr, Slot subject) {
  const auto arguments = helper_arguments(site, scope_);
  if (!arguments) return declare_names_in(expr);
  const auto is_name = [&](const Syntax* argument) {
    return argument != nullptr && argument->is(Syntax::Kind::Name) && !scope_.constant(*argument);
  };
  std::vector<Slot> slots;
  for (const Syntax* argument : *arguments) {
    slots.push_back(is_name(argument) ? slot_for(*argument, {}) : scope_.temporary());
  }
  if (const Expansion expansion(scope_, *site.helper, expr.span); expansion) {
    add(expand(*site.helper, slots, subject), expr);
  }
  // Only now is it known whether an argument such as `k + 1` is about tensors.
  Scope definition(scope_.frame(), *site.helper->module);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (const Syntax* argument = (*arguments)[i]; argument != nullptr) {
      if (!is_name(argument)) constrain(*argument, slots[i]);
    } else if (!site.open_ended) {
      PatternChecker(definition, constraints_)
          .constrain(site.helper->declaration->parameters[i].value, slots[i]);
    }
  }
}

OneOf PatternChecker::expand(const Entity& entity, std::span<const Slot> arguments,
                             Slot subject) const {
  const syntax::Declaration& declaration = *entity.declaration;
  const auto is_parameter = [&](const std::string& name) {
    return std::ranges::any_of(declaration.parameters,
                               [&](const syntax::Parameter& p) { return p.name.text == name; });
  };
  OneOf choice{
      .subject = subject, .named = &entity, .arguments = {arguments.begin(), arguments.end()}};
  Alternatives alternatives(scope_.frame());
  const std::span<const syntax::Section> sections =
      std::span(declaration.sections)
          .first(declaration.sections.size() - (has_contract(entity) ? 1 : 0));
  for (std::size_t i = 0; i < sections.size(); ++i) {
    Scope inside(scope_.frame(), *entity.module);
    if (sections[i].keyword.text != "match") {
      inside.error(sections[i].keyword.span,
                   sections[i].keyword.text == "means"
                       ? "`means` comes once, after all the alternatives"
                       : "expected `match`, which one `where` may follow");
      continue;
    }
    for (std::size_t p = 0; p < arguments.size(); ++p) {
      inside.alias(declaration.parameters[p].name.text, arguments[p]);
    }
    Pattern& pattern = choice.alternatives.emplace_back();
    PatternChecker(inside, pattern.structure).statements(sections[i], subject);
    if (i + 1 < sections.size() && sections[i + 1].keyword.text == "where") {
      PatternChecker(inside, pattern.conditions).conditions(sections[++i], is_parameter);
    }
    alternatives.next();
  }
  alternatives.finish();
  return choice;
}

}  // namespace reknit::dsl
