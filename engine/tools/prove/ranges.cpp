#include "engine/tools/prove/ranges.h"

#include <algorithm>

namespace reknit::engine::prove {
namespace {

/// Where `number >= 0` changes its truth, if one atom in it has a digit and stands alone.
std::optional<Cut> threshold_of(Term number, FunctionRef<bool(Term)> is_wanted) {
  for (const Monomial& monomial : number.monomials()) {
    if (monomial.factors.size() != 1 || monomial.coefficient * monomial.coefficient != 1) continue;
    const Term atom = monomial.factors.front();
    if (!find_part(atom, is_wanted)) continue;
    const Term rest = number - (atom * monomial.coefficient);
    if (rest->has_summed_digit() || find_part(rest, is_wanted)) return std::nullopt;
    const Term position = monomial.coefficient > 0 ? -rest : rest + 1;
    if (atom.is(Kind::Digit)) return Cut{atom, position, {}};
    if (atom.is(Kind::Quotient)) return threshold_of(atom[0] - (position * atom[1]), is_wanted);
  }
  return std::nullopt;
}

Term substituted(Term term, Term digit, Term value, TermMap& done) {
  if (term == digit) return value;
  if (!term->has_summed_digit()) return term;
  if (const auto known = done.find(term); known != done.end()) return known->second;
  const Term result =
      rebuilt(term, [&](Term part) { return substituted(part, digit, value, done); });
  return done[term] = result;
}

}  // namespace

std::optional<Cut> find_cut(const Facts& facts, Term condition, FunctionRef<bool(Term)> is_wanted) {
  std::optional<Cut> found;
  const auto is_digit = [&](Term part) { return part.is(Kind::Digit) && is_wanted(part); };
  const auto cuts_at = [&](Term number) {
    std::optional<Cut> cut = threshold_of(number, is_digit);
    if (!cut) return false;
    cut->position = facts.normal(cut->position);
    const Term rest = facts.normal(cut->digit[0] - cut->position);
    if (facts.imply(at_least_zero(-cut->position)) || facts.imply(at_least_zero(-rest)))
      return false;
    for (const Term part : {cut->position, rest}) {
      if (!facts.imply(at_least_zero(part))) cut->doubt = facts.normal(at_least_zero(part));
    }
    found = cut;
    return true;
  };
  find_part(bare(condition), [&](Term part) {
    if (part->has(TermNode::kData)) return false;
    if (part.is(Kind::IsZero)) return cuts_at(part[0]) || cuts_at(part[0] - 1);
    return part.is(Kind::AtLeastZero) && cuts_at(part[0]);
  });
  return found;
}

Term plain_sum(Term digit, Term summand) {
  Terms& terms = digit.table();
  const std::int64_t height = summand->height + 1;
  TermMap done;
  const Term body =
      substituted(bare(summand), digit, terms.intern({Kind::Bound, Sort::Int, height}), done);
  return terms.intern({Kind::Sum, summand->sort, height, {}, {bare(digit[0]), body}});
}

Term linear_sum(Term digit, Term summand) {
  Terms& terms = digit.table();
  const std::uint32_t own = digit->parts & ~TermNode::kDigit;
  Term total = terms.integer(0);
  for (const Monomial& monomial : bare(summand).monomials()) {
    Monomial outside{monomial.coefficient, {}};
    Monomial inside{1, {}};
    for (const Term atom : monomial.factors)
      (atom->has(own) ? inside : outside).factors.push_back(atom);
    const Term sum =
        inside.factors.empty() ? bare(digit[0]) : plain_sum(digit, terms.polynomial({inside}));
    total = total + (terms.polynomial({outside}) * sum);
  }
  return total;
}

}  // namespace reknit::engine::prove
