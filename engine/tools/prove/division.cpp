#include "engine/tools/prove/division.h"

#include <algorithm>

namespace reknit::engine::prove {
namespace {

bool has_digit(const Monomial& monomial) {
  return std::ranges::any_of(monomial.factors,
                             [](Term atom) { return atom->has(TermNode::kDigit); });
}

class Divider {
 public:
  explicit Divider(const Facts& facts) : facts_(facts) {}

  Division divide(Term dividend, Term divisor) const {
    Terms& terms = dividend.table();
    if (divisor.constant() == 1) return {dividend, terms.integer(0)};
    if (lies_below(dividend, divisor)) return {terms.integer(0), dividend};
    if (const auto aligned = divide_aligned(dividend, divisor)) return *aligned;

    Division whole = take_multiples(dividend, divisor, true);
    if (!facts_.imply(at_least_zero(whole.remainder)))
      whole = take_multiples(dividend, divisor, false);
    const auto [quotient, remainder] = cut(whole.remainder, divisor);
    return {whole.quotient + quotient, remainder};
  }

 private:
  bool lies_below(Term number, Term extent) const {
    return facts_.imply(at_least_zero(number)) && facts_.imply(less(number, extent));
  }

  /// What remains is not reduced further. Without `offsets`, only what has a digit is taken.
  Division take_multiples(Term dividend, Term divisor, bool offsets) const {
    Terms& terms = dividend.table();
    for (const Monomial& monomial : dividend.monomials()) {
      if (!offsets && !has_digit(monomial)) continue;
      const std::optional<Monomial> times = facts_.divide(monomial, divisor.monomials().front());
      if (!times) continue;
      const Term taken = facts_.normal(terms.polynomial({*times}));
      const Term rest = facts_.normal(dividend - (taken * divisor));
      if (rest.monomials().size() + divisor.monomials().size() > dividend.monomials().size())
        continue;
      const Division further = take_multiples(rest, divisor, offsets);
      return {taken + further.quotient, further.remainder};
    }
    return {terms.integer(0), dividend};
  }

  std::optional<Term> exactly(Term whole, Term part) const {
    const Division division = take_multiples(whole, part, true);
    return division.remainder.constant() == 0 ? std::optional(division.quotient) : std::nullopt;
  }

  /// If each digit lies wholly above or below the divisor.
  std::optional<Division> divide_aligned(Term dividend, Term divisor) const {
    for (const bool offsets : {false, true}) {
      const Division division = take_multiples(dividend, divisor, offsets);
      if (lies_below(division.remainder, divisor)) return division;
    }
    return std::nullopt;
  }

  /// What each digit of a position is multiplied by.
  static TermList weights_in(Term position) {
    Terms& terms = position.table();
    std::vector<std::pair<Term, Term>> weighted;
    for (const Monomial& monomial : position.monomials()) {
      const auto digit = std::ranges::find_if(
          monomial.factors, [](Term atom) { return atom->has(TermNode::kDigit); });
      if (digit == monomial.factors.end()) continue;
      auto entry = std::ranges::find(weighted, *digit, &std::pair<Term, Term>::first);
      if (entry == weighted.end()) entry = weighted.insert(entry, {*digit, terms.integer(0)});
      entry->second =
          entry->second + terms.polynomial({divided(monomial, {1, {*digit}}).value_or(monomial)});
    }
    TermList weights;
    for (const auto& entry : weighted) weights.push_back(entry.second);
    return weights;
  }

  /// The divisor goes through some digit.
  Division cut(Term dividend, Term divisor) const {
    // The digits below a weight that divides the divisor take no part.
    for (const Term weight : weights_in(dividend)) {
      if (weight->has(TermNode::kDigit) || !facts_.imply(at_least_zero(weight - 1))) continue;
      const std::optional<Term> rest = exactly(divisor, weight);
      if (weight.constant() == 1 || !rest || !facts_.imply(at_least_zero(*rest - 1))) continue;
      if (const std::optional<Division> low = divide_aligned(dividend, weight)) {
        const Division high = divide(low->quotient, *rest);
        return {high.quotient, facts_.normal((high.remainder * weight) + low->remainder)};
      }
    }

    Division division = cut_plainly(dividend, divisor);
    const std::optional<Term> top = facts_.greatest(dividend);
    const std::optional<Term> extent = top ? exactly(*top + 1, divisor) : std::nullopt;
    if (extent && facts_.imply(at_least_zero(dividend)))
      division.quotient = within(division.quotient, *extent);
    if (!lies_below(division.remainder, divisor))
      division.remainder = within(division.remainder, divisor);
    return division;
  }

  Division cut_plainly(Term dividend, Term divisor) const {
    // Digits that an earlier division made add up again to what it divided.
    if (dividend->has(TermNode::kWithin)) return divide(facts_.normal(bare(dividend)), divisor);
    const auto [taken, rest] = take_multiples(dividend, divisor, true);
    const Term inner = rest.is(Kind::Quotient)
                           ? bare(divide(rest[0], facts_.normal(rest[1] * divisor)).quotient)
                           : quotient(rest, divisor);
    return {taken + inner, facts_.normal(rest - (inner * divisor))};
  }

  const Facts& facts_;
};

}  // namespace

Division divide(const Facts& facts, Term dividend, Term divisor) {
  return Divider(facts).divide(dividend, divisor);
}

}  // namespace reknit::engine::prove
