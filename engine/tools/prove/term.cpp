#include "engine/tools/prove/term.h"

#include <algorithm>

#include <boost/container_hash/hash.hpp>

#include "engine/tools/prove/dtypes.h"

namespace reknit::engine::prove {
namespace {

Integer times(Integer a, Integer b) {
  // Sums of what stays below this cannot overflow.
  constexpr Integer kMost = Integer{1} << 100U;
  Integer product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > kMost || product < -kMost)
    throw Unmodelled("a constant grows too large");
  return product;
}

Integer greatest_divisor(Integer a, Integer b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a < 0 ? -a : a;
}

Integer floor_of(Integer a, Integer b) { return (a / b) - (a % b < 0 ? 1 : 0); }

/// Multiplying both sides keeps this order, so rewriting towards its end comes to rest.
bool comes_first(const Monomial& a, const Monomial& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, std::less());
}

std::uint64_t key_of(Term a, Term b) {
  return (std::uint64_t{std::min(a->id, b->id)} << 32U) | std::max(a->id, b->id);
}

std::uint32_t own_parts(const TermNode& node) {
  switch (node.kind) {
    case Kind::Digit:
      return TermNode::kDigit | (node.number < 0 ? TermNode::kSummed << (-node.number - 1) : 0);
    case Kind::DType: return TermNode::kDType;
    case Kind::Within: return TermNode::kDigit | TermNode::kWithin;
    case Kind::Function:
    case Kind::Sum: return TermNode::kUnknownValue;
    case Kind::Literal:
    case Kind::Theory: return TermNode::kFloat;
    case Kind::Ite:
    case Kind::And: return TermNode::kChoice;
    default: return 0;
  }
}

/// A digit hangs together with all that its extent does.
std::uint64_t own_unknowns(const TermNode& node) {
  const bool is_unknown = node.kind >= Kind::Variable && node.kind <= Kind::Digit;
  const std::uint64_t own =
      is_unknown ? std::uint64_t{1} << (static_cast<std::uint64_t>(node.number) % 64) : 0;
  return own |
         (node.kind == Kind::Digit || node.kind == Kind::Within ? node.operands.back()->unknowns
                                                                : 0);
}

/// The extent of a digit only tells of its range.
std::span<const Term> parts_of(const TermNode& node) {
  if (node.kind == Kind::Digit) return {};
  return std::span(node.operands).first(node.kind == Kind::Within ? 1 : node.operands.size());
}

/// The coefficients divided by `divisor`, rounded down.
Term scaled_down(Term number, Integer divisor) {
  if (divisor == 1) return number;
  std::vector<Monomial> monomials = number->monomials;
  for (Monomial& monomial : monomials)
    monomial.coefficient = floor_of(monomial.coefficient, divisor);
  return number.table().polynomial(std::move(monomials));
}

Term is_zero(Term number) {
  Terms& terms = number.table();
  if (const auto value = number.constant()) return terms.truth(*value == 0);
  const Term reduced = scaled_down(number, common_factor(number).coefficient);
  const bool is_negated = reduced.monomials().front().coefficient < 0;
  return terms.intern({Kind::IsZero, Sort::Bool, 0, {}, {is_negated ? -reduced : reduced}});
}

Term rebuilt_polynomial(Term term, FunctionRef<Term(Term)> change) {
  const auto stays = [&](const Monomial& monomial) {
    return std::ranges::all_of(monomial.factors, [&](Term atom) { return change(atom) == atom; });
  };
  if (std::ranges::all_of(term.monomials(), stays)) return term;
  Term total = term.table().integer(0);
  for (const Monomial& monomial : term.monomials()) {
    Term product = term.table().integer(monomial.coefficient);
    for (const Term atom : monomial.factors) product = product * change(atom);
    total = total + product;
  }
  return total;
}

}  // namespace

Terms::Terms()
    : truths_{intern({Kind::Truth, Sort::Bool, 0}), intern({Kind::Truth, Sort::Bool, 1})} {
  for (std::size_t i = 0; i < small_integers_.size(); ++i) {
    small_integers_.at(i) =
        polynomial({{static_cast<Integer>(i) - std::ssize(small_integers_) / 2, {}}});
  }
}

std::size_t Terms::Hash::operator()(const TermNode* node) const {
  std::size_t hash = std::hash<std::string>()(node->name);
  boost::hash_combine(hash, node->kind);
  boost::hash_combine(hash, node->number);
  for (const Term operand : node->operands) boost::hash_combine(hash, operand->id);
  if (node->kind != Kind::Polynomial) return hash;
  for (const Monomial& monomial : node->monomials) {
    boost::hash_combine(hash, static_cast<std::int64_t>(monomial.coefficient));
    for (const Term atom : monomial.factors) boost::hash_combine(hash, atom->id);
  }
  return hash;
}

bool Terms::Same::operator()(const TermNode* a, const TermNode* b) const {
  return a->kind == b->kind && a->sort == b->sort && a->number == b->number && a->name == b->name &&
         a->operands == b->operands &&
         (a->kind != Kind::Polynomial || a->monomials == b->monomials);
}

Term Terms::intern(TermNode node) {
  if (const auto known = index_.find(&node); known != index_.end()) return Term(*known);
  TermNode& kept = nodes_.emplace_back(std::move(node));
  kept.table = this;
  kept.id = nodes_.size();
  kept.parts = own_parts(kept);
  kept.height = kept.kind == Kind::Sum ? kept.number : 0;
  const auto inherit = [&](Term part) {
    kept.parts |= part->parts;
    kept.unknowns |= part->unknowns;
    kept.height = std::max(kept.height, part->height);
  };
  kept.unknowns = own_unknowns(kept);
  if (kept.kind == Kind::Polynomial &&
      (kept.monomials.empty() || kept.monomials[0].factors.empty()))
    kept.value = kept.monomials.empty() ? 0 : kept.monomials[0].coefficient;
  std::ranges::for_each(parts_of(kept), inherit);
  for (const Monomial& monomial : kept.monomials) std::ranges::for_each(monomial.factors, inherit);
  if (kept.kind != Kind::Polynomial && kept.is_number()) kept.monomials = {{1, {Term(&kept)}}};
  index_.insert(&kept);
  return Term(&kept);
}

Term Terms::polynomial(std::vector<Monomial> monomials) {
  constexpr std::size_t kMostMonomials = 1024;
  if (monomials.size() > kMostMonomials) throw Unmodelled("a formula grows too large");
  std::ranges::sort(monomials, comes_first);
  TermNode node;
  for (Monomial& monomial : monomials) {
    if (!node.monomials.empty() && node.monomials.back().factors == monomial.factors) {
      node.monomials.back().coefficient += monomial.coefficient;
    } else {
      node.monomials.push_back(std::move(monomial));
    }
  }
  std::erase_if(node.monomials, [](const Monomial& each) { return each.coefficient == 0; });
  for (const Monomial& monomial : node.monomials) {
    if (node.monomials.size() == 1 && monomial.coefficient == 1 && monomial.factors.size() == 1)
      return monomial.factors.front();
    for (const Term atom : monomial.factors) node.sort = std::max(node.sort, atom->sort);
  }
  return intern(std::move(node));
}

Term Terms::integer(Integer value) {
  const Integer position = value + (std::ssize(small_integers_) / 2);
  const bool is_small = position >= 0 && position < std::ssize(small_integers_);
  return is_small ? small_integers_.at(static_cast<std::size_t>(position))
                  : polynomial({{value, {}}});
}

Term Terms::function(std::string name, Sort sort, TermList arguments) {
  for (Term& argument : arguments) argument = bare(argument);
  return intern({Kind::Function, sort, 0, std::move(name), std::move(arguments)});
}

Term Terms::theory(std::string name, Sort sort, TermList arguments) {
  return intern({Kind::Theory, sort, 0, std::move(name), std::move(arguments)});
}

Term Terms::code_of(std::string_view text) {
  const auto position = std::ranges::find(strings_, text) - strings_.begin();
  if (position == std::ssize(strings_)) strings_.emplace_back(text);
  return integer(position);
}

Term operator+(Term a, Term b) {
  if (a.monomials().empty() || b.monomials().empty()) return a.monomials().empty() ? b : a;
  Term& known = a.table().sums_[key_of(a, b)];
  if (known) return known;
  std::vector<Monomial> monomials = a->monomials;
  monomials.insert(monomials.end(), b.monomials().begin(), b.monomials().end());
  return known = a.table().polynomial(std::move(monomials));
}

Term operator*(Term a, Term b) {
  if (a.constant() == 1 || b.constant() == 1) return a.constant() == 1 ? b : a;
  Term& known = a.table().products_[key_of(a, b)];
  if (known) return known;
  std::vector<Monomial> monomials;
  for (const Monomial& left : a.monomials()) {
    for (const Monomial& right : b.monomials()) {
      Monomial& product = monomials.emplace_back();
      product.coefficient = times(left.coefficient, right.coefficient);
      std::ranges::merge(left.factors, right.factors, std::back_inserter(product.factors),
                         std::less());
    }
  }
  return known = a.table().polynomial(std::move(monomials));
}

Monomial common_factor(Term number) {
  if (number.monomials().empty()) return {1, {}};
  Monomial common{0, number.monomials().front().factors};
  for (const Monomial& monomial : number.monomials()) {
    Factors shared;
    std::ranges::set_intersection(common.factors, monomial.factors, std::back_inserter(shared),
                                  std::less());
    common = {greatest_divisor(common.coefficient, monomial.coefficient), shared};
  }
  return common;
}

std::optional<Monomial> divided(const Monomial& dividend, const Monomial& divisor) {
  if (!std::ranges::includes(dividend.factors, divisor.factors, std::less()) ||
      dividend.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  Monomial result{dividend.coefficient / divisor.coefficient, {}};
  std::ranges::set_difference(dividend.factors, divisor.factors, std::back_inserter(result.factors),
                              std::less());
  return result;
}

Term quotient(Term dividend, Term divisor) {
  const auto a = dividend.constant();
  const auto b = divisor.constant();
  if (b == 1) return dividend;
  if (a && b && *b > 0) return dividend.table().integer(floor_of(*a, *b));
  return dividend.table().intern(
      {Kind::Quotient, Sort::Int, 0, {}, {bare(dividend), bare(divisor)}});
}

Term within(Term value, Term extent) {
  if (extent.constant() == 1) return value.table().integer(0);
  if (value.constant() || value.is(Kind::Digit)) return value;
  return value.table().intern({Kind::Within, Sort::Int, 0, {}, {bare(value), extent}});
}

Term wrapped(Term number, std::int64_t bits) {
  if (number.is(Kind::Wrap) && std::abs(number->number) >= std::abs(bits))
    return wrapped(number[0], bits);
  const auto value = number.constant();
  if (!value) return number.table().intern({Kind::Wrap, Sort::Int, bits, {}, {bare(number)}});
  const Integer modulus = Integer{1} << std::abs(bits);
  return number - (modulus * floor_of(*value + (bits < 0 ? modulus / 2 : 0), modulus));
}

Term ite(Term condition, Term yes, Term no) {
  if (condition.is(Kind::Not)) return ite(condition[0], no, yes);
  if (condition.is_true() || yes == no) return yes;
  if (condition.is_false()) return no;
  if (yes->sort == Sort::Bool) return (condition & yes) | (~condition & no);
  if (condition.is(Kind::IsZero) && yes->is_number() && same(yes, no) == condition) return no;
  return condition.table().intern(
      {Kind::Ite, std::max(yes->sort, no->sort), 0, {}, {condition, yes, no}});
}

Term at_least_zero(Term number) {
  if (const auto value = number.constant()) return number.table().truth(*value >= 0);
  Integer divisor = 0;
  for (const Monomial& monomial : number.monomials()) {
    if (!monomial.factors.empty() || number->sort == Sort::Real)
      divisor = greatest_divisor(divisor, monomial.coefficient);
  }
  return number.table().intern(
      {Kind::AtLeastZero, Sort::Bool, 0, {}, {scaled_down(number, divisor)}});
}

Term same(Term a, Term b) {
  if (a == b) return a.table().truth(true);
  if (a->is_number()) return is_zero(a - b);
  if (a->sort == Sort::Bool) return ite(a, b, ~b);
  if (a.is(Kind::Literal) && b.is(Kind::Literal)) return a.table().truth(false);
  return a.table().intern({Kind::Same, Sort::Bool, 0, {}, {std::min(a, b), std::max(a, b)}});
}

Term operator~(Term condition) {
  if (condition.is(Kind::Truth)) return condition.table().truth(condition.is_false());
  if (condition.is(Kind::Not)) return condition[0];
  if (condition->negation) return condition->negation;
  const bool is_bound = condition.is(Kind::AtLeastZero) && condition[0]->sort == Sort::Int;
  return condition->negation =
             is_bound ? at_least_zero(-condition[0] - 1)
                      : condition.table().intern({Kind::Not, Sort::Bool, 0, {}, {condition}});
}

Term operator&(Term a, Term b) {
  if (a.is_true() || b.is_false() || a == b) return b;
  if (b.is_true() || a.is_false()) return a;
  return a.table().intern({Kind::And, Sort::Bool, 0, {}, {a, b}});
}

Term rebuilt(Term term, FunctionRef<Term(Term)> change) {
  if (term.is(Kind::Polynomial)) return rebuilt_polynomial(term, change);
  if (term.is(Kind::Digit)) return term;
  TermList operands = term->operands;
  for (Term& operand : operands) operand = change(operand);
  if (operands == term->operands) return term;
  switch (term->kind) {
    case Kind::Promotion: return promotion(operands);
    case Kind::Within: return within(operands[0], operands[1]);
    case Kind::Quotient: return quotient(operands[0], operands[1]);
    case Kind::Wrap: return wrapped(operands[0], term->number);
    case Kind::Ite: return ite(operands[0], operands[1], operands[2]);
    case Kind::AtLeastZero: return at_least_zero(operands[0]);
    case Kind::IsZero: return is_zero(operands[0]);
    case Kind::Same: return same(operands[0], operands[1]);
    case Kind::Not: return ~operands[0];
    case Kind::And: return operands[0] & operands[1];
    default: break;
  }
  if (term.is(Kind::Proved) && operands[0].is_false()) return operands[0];
  return term.table().intern(
      {term->kind, term->sort, term->number, term->name, std::move(operands)});
}

Term bare(Term term) {
  if (!term->has(TermNode::kWithin)) return term;
  return term.is(Kind::Within) ? term[0] : rebuilt(term, [](Term part) { return bare(part); });
}

Term find_part(Term term, FunctionRef<bool(Term)> is_it) {
  for (const Term part : parts_of(*term.operator->())) {
    if (const Term found = find_part(part, is_it)) return found;
  }
  for (std::size_t i = 0; term.is(Kind::Polynomial) && i < term.monomials().size(); ++i) {
    for (const Term atom : term.monomials()[i].factors) {
      if (const Term found = find_part(atom, is_it)) return found;
    }
  }
  return is_it(term) ? term : Term();
}

}  // namespace reknit::engine::prove
