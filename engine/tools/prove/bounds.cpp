// The part of the facts that proves a polynomial not to be negative.

#include <algorithm>

#include "engine/tools/prove/facts.h"

namespace reknit::engine::prove {
namespace {

bool is_digit(Term atom) { return atom.is(Kind::Digit) || atom.is(Kind::Within); }

}  // namespace

bool Facts::is_natural(Term atom) const {
  switch (atom->kind) {
    case Kind::Natural:
    case Kind::DType:
    case Kind::Promotion:
    case Kind::Digit:
    case Kind::Within: return true;
    case Kind::Quotient: return is_evidently_natural(atom[0]);
    case Kind::Ite: return is_evidently_natural(atom[1]) && is_evidently_natural(atom[2]);
    default: return false;
  }
}

bool Facts::is_natural(const Monomial& monomial) const {
  return std::ranges::all_of(monomial.factors, [&](Term atom) { return is_natural(atom); });
}

bool Facts::is_evidently_natural(Term number) const {
  return std::ranges::all_of(number.monomials(), [&](const Monomial& monomial) {
    return monomial.coefficient > 0 && is_natural(monomial);
  });
}

std::optional<Term> Facts::greatest(Term number) const {
  if (!number->has(TermNode::kDigit)) return number;
  Terms& terms = number.table();
  Term bound = terms.integer(0);
  for (const Monomial& monomial : number.monomials()) {
    const bool has_digit = std::ranges::any_of(monomial.factors, is_digit);
    if (has_digit && !is_natural(monomial)) return std::nullopt;
    if (has_digit && monomial.coefficient < 0) continue;
    Term product = terms.integer(monomial.coefficient);
    for (const Term atom : monomial.factors)
      product = product * (is_digit(atom) ? normal(atom->operands.back()) - 1 : atom);
    bound = bound + product;
  }
  if (bound->has(TermNode::kDigit)) return std::nullopt;
  return with_products_rewritten(bound);
}

/// It takes away multiples of known bounds, each to be rid of the first monomial that may be
/// negative.
bool Facts::follows_from_bounds(Term number, int depth) const {
  const std::span<const Monomial> monomials = number.monomials();
  const auto fault = std::ranges::find_if(monomials, [&](const Monomial& monomial) {
    return monomial.coefficient < 0 || !is_natural(monomial);
  });
  if (fault == monomials.end()) return true;
  Terms& terms = number.table();

  // A positive variable is one more than a natural one.
  const auto has_fault = [&](const Monomial& other) {
    return other.coefficient > 0 &&
           std::ranges::includes(other.factors, fault->factors, std::less());
  };
  if (!positive_.empty() && std::ranges::any_of(monomials, has_fault)) {
    const auto shift = [&](Term atom) { return is_positive(atom) ? atom + 1 : atom; };
    if (number.is(Kind::Polynomial) && is_evidently_natural(rebuilt(number, shift))) return true;
  }

  const auto follows_with = [&](Term bound) {
    return std::ranges::any_of(bound.monomials(), [&](const Monomial& part) {
      // Any bound with a negative constant would divide any fault.
      if (part.factors.empty() && !fault->factors.empty()) return false;
      const std::optional<Monomial> times = divided(*fault, part);
      return times && times->coefficient > 0 && is_natural(*times) &&
             follows_from_bounds(
                 with_products_rewritten(number - (bound * terms.polynomial({*times}))), depth - 1);
    });
  };
  return depth > 0 && std::ranges::any_of(open_, [&](Term fact) {
           if ((fact->unknowns & number->unknowns) == 0) return false;
           if ((!fact.is(Kind::AtLeastZero) && !fact.is(Kind::IsZero)) ||
               fact[0]->sort != Sort::Int)
             return false;
           return follows_with(fact[0]) || (fact.is(Kind::IsZero) && follows_with(-fact[0]));
         });
}

bool Facts::is_at_least_zero(Term number) const {
  constexpr int kDepth = 2;
  if (number->sort != Sort::Int) return false;
  if (follows_from_bounds(bare(number), kDepth)) return true;
  if (!number->has(TermNode::kDigit)) return false;
  const auto by_extents = [&](Term spelled) {
    const std::optional<Term> bound = greatest(-spelled);
    return bound && follows_from_bounds(-*bound, kDepth);
  };
  return by_extents(number) || (number->has(TermNode::kWithin) && by_extents(bare(number)));
}

}  // namespace reknit::engine::prove
