#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/symbolic/size.h"

namespace reknit::engine::symbolic {

/// An integer expression that is neither a sum nor a product.
using Atom = const Expression*;

struct Monomial {
  std::int64_t coefficient = 0;
  std::vector<Atom> factors;  // Oldest first; a power repeats its atom.

  bool operator==(const Monomial&) const = default;
};

/// A polynomial over atoms, in normal form: like terms are merged, none is zero, and the highest
/// degree comes first. Throws SizeError where a coefficient overflows or the form grows too large.
class Polynomial {
 public:
  Polynomial() = default;
  explicit Polynomial(std::vector<Monomial> terms);
  Polynomial(Size size);  // NOLINT(google-explicit-constructor)

  std::span<const Monomial> terms() const { return terms_; }
  bool is_zero() const { return terms_.empty(); }
  bool is_constant() const { return is_zero() || terms_.front().factors.empty(); }
  std::int64_t constant_term() const;
  /// The greatest common divisor of the coefficients, the constant term aside.
  std::int64_t content() const;
  /// Newest first, so that each comes before those that it is made of.
  std::vector<Atom> atoms() const;

  Polynomial substitute(Atom atom, const Polynomial& value) const;
  /// What `atom` is multiplied by, if no term has a higher power of it.
  std::optional<Polynomial> slope(Atom atom) const;
  /// The terms that `divisor` divides, divided by it.
  Polynomial multiples_of(const Monomial& divisor) const;
  /// The quotient, if nothing remains.
  std::optional<Polynomial> divide_exactly(const Polynomial& divisor) const;

  bool operator==(const Polynomial&) const = default;

 private:
  std::vector<Monomial> terms_;
};

Polynomial operator+(const Polynomial& a, const Polynomial& b);
Polynomial operator-(const Polynomial& a, const Polynomial& b);
Polynomial operator*(const Polynomial& a, const Polynomial& b);

}  // namespace reknit::engine::symbolic
