#include "engine/tools/prove/goal.h"

#include <algorithm>

#include "engine/tools/prove/dtypes.h"
#include "engine/tools/prove/ranges.h"

namespace reknit::engine::prove {
namespace {

bool is_float(Term term) { return is_ieee(term->sort); }

bool is_about_values(Term formula) {
  return formula->has(TermNode::kData) ||
         find_part(formula, [](Term part) { return is_float(part); });
}

bool has_product(Term formula) {
  return static_cast<bool>(find_part(formula, [](Term part) {
    return part.is(Kind::Polynomial) && !part.constant() && part.monomials()[0].factors.size() > 1;
  }));
}

/// A condition on sizes on which one of the facts still forks.
Term open_choice(const TermList& formulas) {
  Term choice;
  const auto forks = [&](Term part) {
    if (!part.is(Kind::Ite) && !part.is(Kind::And)) return false;
    choice = part[0];
    return !is_about_values(choice) && !find_part(choice, [](Term inner) {
      return inner.is(Kind::DType) || inner.is(Kind::Bound) || inner.is(Kind::Proved) ||
             (inner.is(Kind::Variable) && inner->sort != Sort::Int);
    });
  };
  const auto has_fork = [&](Term formula) { return static_cast<bool>(find_part(formula, forks)); };
  return std::ranges::any_of(formulas, has_fork) ? choice : Term();
}

}  // namespace

Term Goal::digit_below(Term extent) {
  return case_.terms().intern(
      {Kind::Digit, Sort::Int, static_cast<std::int64_t>(case_.next_ordinal()), {}, {extent}});
}

bool Goal::prove(const Facts::Ptr& facts, const SymTensor& before, const SymTensor& after,
                 Domain domain) {
  before_ = &before;
  after_ = &after;
  parts_ = 0;
  index_.clear();
  Term has_elements = case_.terms().truth(true);
  for (const Term size : before.shape) {
    has_elements = has_elements & at_least_zero(size - 1);
    index_.push_back(digit_below(size));
  }
  with_elements_ = facts->with(has_elements);
  if (domain != Domain::Reals) return holds(with_elements_, domain);
  // To ask of each element whether it may wrap is slow, and the guards mostly rule it out.
  case_.presumptions().emplace();
  const bool holds_for_floats = holds(with_elements_, domain);
  const TermList presumptions = std::exchange(case_.presumptions(), {}).value_or(TermList());
  if (!holds_for_floats) return false;
  Term doubt = case_.terms().truth(false);
  for (const Term each : presumptions) {
    if (!is_ruled_out(with_elements_, ~each & ~doubt)) doubt = doubt | ~each;
  }
  return holds(with_elements_->with(doubt), domain);
}

bool Goal::has_element() const {
  return !with_elements_->are_contradictory() &&
         solver_.check(with_elements_->formulas(), Encoding::Whole) == Solver::Answer::Satisfiable;
}

bool Goal::holds(const Facts::Ptr& facts, Domain domain) {
  constexpr std::size_t kMostParts = 4096;
  if (facts->are_contradictory()) return true;
  if (has_given_up_) return false;
  if (++parts_ > kMostParts) throw Unmodelled("a case falls into too many parts");
  case_.read_under(facts, domain);
  Term difference;
  Term open;
  try {
    for (const Term size : before_->shape) case_.settled(size);
    const Term before = before_->at(index_);
    difference = bare(facts->normal(~same(before, after_->at(index_))));
  } catch (const Undecided& undecided) {
    open = undecided.condition;
  } catch (const Vacuous&) {
    return true;
  } catch (const NoValue&) {
    if (solver_.refutes(facts->formulas(), Encoding::Whole)) return true;
    throw Unmodelled("an element of a meaning has no value");
  }
  if (open) return holds_either_way(facts, open, domain);
  return difference.is_false() || settle(facts, difference, domain);
}

/// The facts know little of dtypes, and the solver's answers about those are soon all remembered.
bool Goal::is_ruled_out(const Facts::Ptr& facts, Term condition) {
  if (!is_about_dtypes(condition)) return false;
  TermList of_dtypes = facts->formulas({condition});
  std::erase_if(of_dtypes, [](Term formula) { return !is_about_dtypes(formula); });
  return solver_.refutes(of_dtypes, Encoding::Linear);
}

bool Goal::holds_if(const Facts::Ptr& facts, Term condition, Domain domain) {
  return (domain == Domain::Reals && is_ruled_out(facts, condition)) ||
         holds(facts->with(condition), domain);
}

/// A digit is not bounded by a further fact, but gives way to one for each part of its range.
bool Goal::holds_either_way(const Facts::Ptr& facts, Term condition, Domain domain) {
  if (condition->has_summed_digit()) throw Unmodelled("a summand changes its form at no one place");
  const auto any = [](Term /*digit*/) { return true; };
  const std::optional<Cut> cut = find_cut(*facts, condition, any);
  if (!cut || cut->doubt || cut->position->has(TermNode::kDigit)) {
    const Term fork = cut && cut->doubt ? cut->doubt : condition;
    const bool first = holds_if(facts, fork, domain);
    return holds_if(facts, ~fork, domain) && first;
  }
  const auto holds_on = [&](Term start, Term extent) {
    const Facts::Ptr inhabited = facts->with(at_least_zero(extent - 1));
    return inhabited->are_contradictory() ||
           holds(inhabited->with_digit(cut->digit, start + digit_below(extent)), domain);
  };
  const bool first = holds_on(case_.terms().integer(0), cut->position);
  return holds_on(cut->position, cut->digit[0] - cut->position) && first;
}

/// The cheaper questions come first.
bool Goal::settle(const Facts::Ptr& facts, Term difference, Domain domain) {
  TermList claims{difference};
  for (const Case::Read& read : case_.reads()) {
    if (!is_finite_ || !is_float(read.element)) continue;
    for (const char* test : {"fp.isNaN", "fp.isInfinite"}) {
      claims.push_back(
          ~case_.terms().theory(test, Sort::Bool, {bare(facts->normal(read.element))}));
    }
  }
  const TermList formulas = facts->formulas(claims);
  if (domain == Domain::Exact) {
    TermList of_values;
    std::ranges::copy_if(formulas, std::back_inserter(of_values), is_about_values);
    if (solver_.refutes(of_values, Encoding::Values)) return true;
  }
  if (solver_.refutes(formulas, Encoding::Linear)) return true;
  if (const Term choice = open_choice(formulas); choice && !facts->normal(choice).is(Kind::Truth))
    return holds_either_way(facts, choice, domain);
  if (std::ranges::any_of(formulas, has_product) && solver_.refutes(formulas, Encoding::Whole))
    return true;
  if (domain == Domain::Opaque) return holds(facts, Domain::Exact);
  has_given_up_ = !on_open_(formulas);
  return false;
}

}  // namespace reknit::engine::prove
