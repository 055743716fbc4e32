#include "engine/symbolic/polynomial.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "engine/symbolic/expression.h"

namespace reknit::engine::symbolic {
namespace {

// Of a product or a quotient. A sum grows no faster than the program that computes it.
constexpr std::size_t kMaxTerms = 512;
constexpr std::size_t kMaxDegree = 32;

bool older(Atom a, Atom b) { return a->id < b->id; }

/// The graded lexicographic order, which multiplication preserves, as long division needs.
bool leads(const Monomial& a, const Monomial& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, older);
}

Monomial times(const Monomial& a, const Monomial& b) {
  if (a.factors.size() + b.factors.size() > kMaxDegree) throw SizeError("a size is too complex");
  Monomial product{.coefficient = (Size(a.coefficient) * b.coefficient).value()};
  std::ranges::merge(a.factors, b.factors, std::back_inserter(product.factors), older);
  return product;
}

std::optional<Monomial> over(const Monomial& a, const Monomial& b) {
  if (a.coefficient % b.coefficient != 0) return std::nullopt;
  if (!std::ranges::includes(a.factors, b.factors, older)) return std::nullopt;
  Monomial quotient{.coefficient = Size(a.coefficient / b.coefficient).value()};
  std::ranges::set_difference(a.factors, b.factors, std::back_inserter(quotient.factors), older);
  return quotient;
}

}  // namespace

Polynomial::Polynomial(std::vector<Monomial> terms) : terms_(std::move(terms)) {
  std::ranges::sort(terms_, leads);
  for (std::size_t i = 1; i < terms_.size(); ++i) {
    if (terms_[i - 1].factors != terms_[i].factors) continue;
    const Size like = std::exchange(terms_[i - 1].coefficient, 0);
    terms_[i].coefficient = (like + terms_[i].coefficient).value();
  }
  std::erase_if(terms_, [](const Monomial& term) { return term.coefficient == 0; });
}

Polynomial::Polynomial(Size size) {
  assert(is_integer(size));
  if (size.is_static()) {
    if (size != 0) terms_.push_back({.coefficient = size.value()});
  } else if (size.expression().kind == Expression::Kind::Polynomial) {
    terms_ = size.expression().polynomial.terms_;
  } else {
    terms_.push_back({.coefficient = 1, .factors = {&size.expression()}});
  }
}

std::int64_t Polynomial::constant_term() const {
  return !is_zero() && terms_.back().factors.empty() ? terms_.back().coefficient : 0;
}

std::int64_t Polynomial::content() const {
  std::int64_t divisor = 0;
  for (const Monomial& term : terms_) {
    if (!term.factors.empty()) divisor = std::gcd(divisor, term.coefficient);
  }
  return divisor;
}

std::vector<Atom> Polynomial::atoms() const {
  std::vector<Atom> all;
  for (const Monomial& term : terms_) std::ranges::copy(term.factors, std::back_inserter(all));
  std::ranges::sort(all, [](Atom a, Atom b) { return older(b, a); });
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

Polynomial Polynomial::substitute(Atom atom, const Polynomial& value) const {
  // Horner's scheme over the powers of the atom.
  std::vector<std::vector<Monomial>> by_power(1);
  for (Monomial term : terms_) {
    const std::size_t power = std::erase(term.factors, atom);
    if (power >= by_power.size()) by_power.resize(power + 1);
    by_power[power].push_back(std::move(term));
  }
  Polynomial result;
  for (; !by_power.empty(); by_power.pop_back()) {
    result = result * value + Polynomial(std::move(by_power.back()));
  }
  return result;
}

std::optional<Polynomial> Polynomial::slope(Atom atom) const {
  const auto is_curved = [&](const Monomial& term) {
    return std::ranges::count(term.factors, atom) > 1;
  };
  if (std::ranges::any_of(terms_, is_curved)) return std::nullopt;
  return multiples_of({.coefficient = 1, .factors = {atom}});
}

Polynomial Polynomial::multiples_of(const Monomial& divisor) const {
  std::vector<Monomial> quotients;
  for (const Monomial& term : terms_) {
    if (auto quotient = over(term, divisor)) quotients.push_back(std::move(*quotient));
  }
  return Polynomial(std::move(quotients));
}

std::optional<Polynomial> Polynomial::divide_exactly(const Polynomial& divisor) const {
  std::vector<Monomial> quotient;
  for (Polynomial rest = *this; !rest.is_zero();) {
    const auto step = over(rest.terms_.front(), divisor.terms_.front());
    if (!step || quotient.size() == kMaxTerms) return std::nullopt;
    quotient.push_back(*step);
    rest = rest - Polynomial(std::vector{*step}) * divisor;
  }
  return Polynomial(std::move(quotient));
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
  std::vector<Monomial> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  terms.insert(terms.end(), a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Polynomial(std::move(terms));
}

Polynomial operator-(const Polynomial& a, const Polynomial& b) {
  return a + b * Polynomial(Size(-1));
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  const std::size_t count = a.terms().size() * b.terms().size();
  const bool only_scales = a.terms().size() == 1 || b.terms().size() == 1;
  if (count > 4 * kMaxTerms && !only_scales) throw SizeError("a size is too complex");
  std::vector<Monomial> terms;
  terms.reserve(count);
  for (const Monomial& left : a.terms()) {
    for (const Monomial& right : b.terms()) terms.push_back(times(left, right));
  }
  Polynomial product(std::move(terms));
  if (product.terms().size() > kMaxTerms && !only_scales) throw SizeError("a size is too complex");
  return product;
}

}  // namespace reknit::engine::symbolic
