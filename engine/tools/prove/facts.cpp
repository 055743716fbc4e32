#include "engine/tools/prove/facts.h"

#include <algorithm>

namespace reknit::engine::prove {
namespace {

bool is_unknown(Term term) {
  return term.is(Kind::Variable) || term.is(Kind::Natural) || term.is(Kind::DType);
}

bool occurs_in(Term term, Term variable) {
  return static_cast<bool>(find_part(term, [&](Term part) { return part == variable; }));
}

/// A size that became `q * n + r` would no longer show as a factor of products.
bool is_one_shape(Term number) {
  const std::span<const Monomial> monomials = number.monomials();
  return monomials.size() < 2 || monomials.front().factors.size() < 2 ||
         monomials.back().factors.size() > 1;
}

/// What `atom` is multiplied by in a number.
Term cofactor(Term number, Term atom) {
  std::vector<Monomial> rest;
  for (const Monomial& monomial : number.monomials()) {
    if (std::optional<Monomial> part = divided(monomial, {1, {atom}})) rest.push_back(*part);
  }
  return number.table().polynomial(std::move(rest));
}

/// The monomials of one sign, with positive coefficients.
Term side_of(Term number, int sign) {
  std::vector<Monomial> side;
  for (const Monomial& monomial : number.monomials()) {
    if (monomial.coefficient * sign > 0)
      side.push_back({monomial.coefficient * sign, monomial.factors});
  }
  return number.table().polynomial(std::move(side));
}

}  // namespace

std::shared_ptr<Facts> Facts::copy() const {
  auto facts = std::make_shared<Facts>();
  facts->solved_ = solved_;
  facts->positive_ = positive_;
  facts->open_ = open_;
  facts->products_ = products_;
  facts->contradictory_ = contradictory_;
  return facts;
}

Facts::Ptr Facts::with(Term condition) const {
  if (last_extension_.first == condition) return last_extension_.second;
  const Term fact = bare(normal(condition));
  if (fact.is_true()) return shared_from_this();
  const std::shared_ptr<Facts> extended = copy();
  extended->settle({fact}, fact->unknowns);
  last_extension_ = {condition, extended};
  return extended;
}

Facts::Ptr Facts::with_digit(Term digit, Term value) const {
  const std::shared_ptr<Facts> extended = copy();
  extended->solved_[digit] = value;
  extended->settle({}, digit->unknowns);
  return extended;
}

/// The facts that may have changed are taken out and absorbed anew. Each is simplified only by
/// those that are in, so together they say what they said.
void Facts::settle(TermList pending, std::uint64_t touched) {
  constexpr int kMostRounds = 32;
  pending_ = std::move(pending);
  touched_ = touched;
  for (int round = 0; (touched_ != 0 || !pending_.empty()) && !contradictory_; ++round) {
    if (round == kMostRounds) throw Unmodelled("its sizes hang together in too many ways");
    TermList facts = std::exchange(pending_, {});
    const auto stale = std::ranges::stable_partition(
        open_, [&](Term fact) { return (fact->unknowns & touched_) == 0; });
    facts.insert(facts.end(), stale.begin(), stale.end());
    open_.erase(stale.begin(), stale.end());
    std::erase_if(products_,
                  [&](const Product& product) { return (product.unknowns & touched_) != 0; });
    touched_ = 0;
    normal_.clear();
    for (const Term fact : facts) absorb(fact);
  }
}

void Facts::absorb(Term fact) {
  if (contradictory_) return;
  fact = bare(normal(fact));
  if (fact.is(Kind::Truth)) {
    contradictory_ = fact.is_false();
  } else if (fact.is(Kind::And)) {
    absorb(fact[0]);
    absorb(fact[1]);
  } else if (fact.is(Kind::IsZero)) {
    absorb_equation(fact[0]);
  } else if (fact.is(Kind::AtLeastZero) && fact[0]->sort == Sort::Int) {
    absorb_bound(fact);
  } else if (fact.is(Kind::Not) && fact[0].is(Kind::IsZero) && is_at_least_zero(fact[0][0])) {
    absorb(at_least_zero(fact[0][0] - 1));
  } else if (fact.is(Kind::Same) && is_unknown(fact[0]) && !occurs_in(fact[1], fact[0])) {
    solve(fact[0], fact[1]);
  } else if (fact.is(Kind::Same) && is_unknown(fact[1]) && !occurs_in(fact[0], fact[1])) {
    solve(fact[1], fact[0]);
  } else {
    keep(fact);
    if (fact.is(Kind::Proved)) absorb(fact[0]);
  }
}

void Facts::absorb_bound(Term fact) {
  const Term number = fact[0];
  const Term high = side_of(number, 1);
  const Term low = side_of(number, -1);
  if (high.is(Kind::Variable) && !occurs_in(low, high) && is_at_least_zero(low)) {
    solve(high, number.table().intern({Kind::Natural, Sort::Int, high->number}));
    return absorb(fact);
  }
  if (is_at_least_zero(low - 1)) note_positive(high);
  // That may have been all that it says.
  if (!is_at_least_zero(number)) keep(fact);
}

void Facts::absorb_equation(Term number) {
  Terms& terms = number.table();
  Monomial common = common_factor(number);
  common.factors.erase(
      std::ranges::remove_if(common.factors, [&](Term atom) { return !is_positive(atom); }).begin(),
      common.factors.end());
  if (!common.factors.empty()) {
    std::vector<Monomial> rest = number->monomials;
    for (Monomial& monomial : rest) monomial = divided(monomial, common).value_or(monomial);
    return absorb(same(terms.polynomial(std::move(rest)), 0));
  }
  if (solve_for_variable(number)) return;
  // A size by which a reshape multiplies a positive count, to no effect.
  for (const Term atom : number.monomials().front().factors) {
    const Term count = cofactor(number, atom);
    if (!count.constant() && number == (atom - 1) * count && is_at_least_zero(count - 1))
      return absorb(same(atom, 1));
  }

  const Term high = side_of(number, 1);
  const Term low = side_of(number, -1);
  const bool are_natural = std::ranges::all_of(
      number.monomials(), [&](const Monomial& monomial) { return is_natural(monomial); });
  if (are_natural && number.monomials().size() > 1 &&
      (low.constant() == 0 || high.constant() == 0)) {
    for (const Monomial& monomial : number.monomials())
      absorb(same(terms.polynomial({monomial}), 0));
    return;
  }
  const std::span<const Monomial> sides = number.monomials();
  if (are_natural && sides.size() == 2 && low.constant() == 1 && sides[0].factors.size() > 1 &&
      sides[0].coefficient == 1) {
    for (const Term atom : sides[0].factors) absorb(same(atom, 1));
    return;
  }
  if (is_at_least_zero(low - 1)) note_positive(high);
  if (is_at_least_zero(high - 1)) note_positive(low);
  keep(same(number, 0));
  const auto is_of_sizes = [](const Monomial& side) {
    return std::ranges::all_of(side.factors, [](Term atom) { return atom.is(Kind::Natural); });
  };
  if (sides.size() == 2 && sides[0].coefficient == 1 && std::ranges::all_of(sides, is_of_sizes))
    products_.push_back({sides[0], {-sides[1].coefficient, sides[1].factors}, number->unknowns});
}

/// The newest that can be. A size stays unless its value is plainly one, or bounds would be lost.
bool Facts::solve_for_variable(Term number) {
  for (std::size_t i = number.monomials().size(); i-- > 0;) {
    const Monomial& monomial = number.monomials()[i];
    if (monomial.factors.size() != 1 || monomial.coefficient * monomial.coefficient != 1) continue;
    const Term variable = monomial.factors.front();
    const Term value = variable - (number * monomial.coefficient);
    const bool suits = variable.is(Kind::Variable)
                           ? value->sort <= variable->sort
                           : is_evidently_natural(value) && is_one_shape(value);
    if (!is_unknown(variable) || !suits || value->has(TermNode::kDigit) ||
        occurs_in(value, variable))
      continue;
    solve(variable, value);
    return true;
  }
  return false;
}

void Facts::solve(Term variable, Term value) {
  if (std::erase(positive_, variable) != 0) pending_.push_back(at_least_zero(value - 1));
  solved_[variable] = value;
  touched_ |= variable->unknowns;
  normal_.clear();
}

void Facts::keep(Term fact) {
  if (fact.is_true()) return;
  open_.push_back(fact);
  normal_.clear();
}

/// What divides a positive number is not zero.
void Facts::note_positive(Term number) {
  for (const Term atom : common_factor(number).factors) {
    if (!atom.is(Kind::Natural) || is_positive(atom)) continue;
    positive_.push_back(atom);
    touched_ |= atom->unknowns;
    normal_.clear();
  }
}

bool Facts::is_positive(Term atom) const { return std::ranges::count(positive_, atom) != 0; }

Term Facts::normal(Term term) const {
  if (term.constant() || term.is(Kind::Truth)) return term;
  if (const auto known = normal_.find(term); known != normal_.end()) return known->second;
  Term result;
  if (const auto solved = solved_.find(term); solved != solved_.end()) {
    result = normal(solved->second);
  } else if (term.is(Kind::Digit)) {
    result = normal(term[0]).constant() == 1 ? term.table().integer(0) : term;
  } else {
    result = rebuilt(term, [&](Term part) { return normal(part); });
    result = solved_.contains(result) ? normal(result) : simplified(result);
  }
  return normal_[term] = result;
}

Term Facts::simplified(Term term) const {
  if (term->is_number()) return with_products_rewritten(term);
  if (term->sort != Sort::Bool) return term;
  if (term.is(Kind::Truth)) return term;
  const Term plain = bare(term);
  const Term opposite = ~plain;
  for (const Term fact : open_) {
    if (fact == plain || fact == opposite) return term.table().truth(fact == plain);
  }
  if ((!term.is(Kind::AtLeastZero) && !term.is(Kind::IsZero)) || term[0]->sort != Sort::Int)
    return term;
  const Term number = term[0];
  Terms& terms = term.table();
  if (is_at_least_zero(-number - 1)) return terms.truth(false);
  if (term.is(Kind::IsZero)) return is_at_least_zero(number - 1) ? terms.truth(false) : term;
  if (is_at_least_zero(number)) return terms.truth(true);
  return is_at_least_zero(-number) ? simplified(same(number, 0)) : term;
}

Term Facts::with_products_rewritten(Term number) const {
  Terms& terms = number.table();
  for (const auto& [from, to, unknowns] : products_) {
    for (const Monomial& monomial : number.monomials()) {
      if (const std::optional<Monomial> rest = divided(monomial, from)) {
        return with_products_rewritten(number - terms.polynomial({monomial}) +
                                       (terms.polynomial({*rest}) * terms.polynomial({to})));
      }
    }
  }
  return number;
}

std::optional<Monomial> Facts::divide(const Monomial& dividend, const Monomial& divisor) const {
  if (products_.empty()) return divided(dividend, divisor);
  constexpr std::size_t kMostSpellings = 32;
  Terms& terms = open_.front().table();
  std::vector<Monomial> spellings{dividend};
  for (std::size_t i = 0; i < std::min(spellings.size(), kMostSpellings); ++i) {
    const Monomial spelling = spellings[i];
    if (std::optional<Monomial> result = divided(spelling, divisor)) return result;
    const auto respell = [&](const Monomial& part, const Monomial& equal) {
      const std::optional<Monomial> rest = divided(spelling, part);
      if (!rest) return;
      const Monomial other = (terms.polynomial({*rest}) * terms.polynomial({equal}))->monomials[0];
      if (std::ranges::count(spellings, other) == 0) spellings.push_back(other);
    };
    for (const auto& [from, to, unknowns] : products_) {
      respell(from, to);
      respell(to, from);
    }
  }
  return std::nullopt;
}

TermList Facts::formulas(const TermList& further) const {
  TermList all = open_;
  all.insert(all.end(), further.begin(), further.end());
  for (const Term extent : extents_in(all)) all.push_back(extent);
  for (const Term variable : positive_) all.push_back(at_least_zero(variable - 1));
  return all;
}

/// The solver is seldom told what a product is, so those of digits get bounds of their own.
TermList Facts::extents_in(const TermList& terms) const {
  TermList extents;
  const auto bound = [&](Term part) {
    for (const Monomial& monomial : part.monomials()) {
      if (std::ranges::none_of(monomial.factors, [](Term atom) { return atom.is(Kind::Digit); }))
        continue;
      const Term product = part.table().polynomial({{1, monomial.factors}});
      const std::optional<Term> most = greatest(product);
      const Term extent = most ? at_most(product, bare(*most)) : Term();
      if (extent && std::ranges::count(extents, extent) == 0) extents.push_back(extent);
    }
    return false;
  };
  for (const Term term : terms) find_part(term, bound);
  return extents;
}

}  // namespace reknit::engine::prove
