#include "engine/symbolic/prover.h"

#include <algorithm>

namespace reknit::engine::symbolic {
namespace {

/// Wide enough for the product of two bounds. No product of finite bounds reaches kInfinity.
using Wide = __int128;
constexpr Wide kInfinity = (Wide{1} << 126U) - 1;

Wide low_of(Interval range) { return range.low == Interval::kNoLow ? -kInfinity : range.low; }
Wide high_of(Interval range) { return range.high == Interval::kNoHigh ? kInfinity : range.high; }
bool is_infinite(Wide bound) { return bound == kInfinity || bound == -kInfinity; }

/// Rounds outwards, so that an overflow only loses precision.
Interval enclose(Wide low, Wide high) {
  return {
      static_cast<std::int64_t>(std::clamp<Wide>(low, Interval::kNoLow, Interval::kNoHigh - 1)),
      static_cast<std::int64_t>(std::clamp<Wide>(high, Interval::kNoLow + 1, Interval::kNoHigh))};
}

Wide bound_product(Wide a, Wide b) {
  if (a == 0 || b == 0) return 0;
  if (is_infinite(a) || is_infinite(b)) return (a < 0) == (b < 0) ? kInfinity : -kInfinity;
  return a * b;
}

/// The floor of the quotient by a positive divisor, or its limit.
Wide bound_quotient(Wide a, Wide b) {
  if (is_infinite(a)) return a;
  return (a / b) - (a % b < 0 ? 1 : 0);
}

Interval interval_sum(Interval a, Interval b) {
  return enclose(low_of(a) + low_of(b), high_of(a) + high_of(b));
}

Interval interval_product(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({bound_product(low_of(a), low_of(b)), bound_product(low_of(a), high_of(b)),
                   bound_product(high_of(a), low_of(b)), bound_product(high_of(a), high_of(b))});
  return enclose(low, high);
}

Interval interval_quotient(Interval a, Interval b) {
  if (b.low < 1) return {};
  return enclose(
      std::min(bound_quotient(low_of(a), low_of(b)), bound_quotient(low_of(a), high_of(b))),
      std::max(bound_quotient(high_of(a), low_of(b)), bound_quotient(high_of(a), high_of(b))));
}

Interval interval_remainder(Interval a, Interval b) {
  if (b.low < 1) return {};
  return enclose(0, std::min(high_of(b) - 1, a.low >= 0 ? high_of(a) : kInfinity));
}

Interval bounds_of(Atom atom, Trust trust) { return atom->bounds[static_cast<std::size_t>(trust)]; }

Interval bounds_of(Size size, Trust trust) {
  return size.is_static() ? enclose(size.value(), size.value())
                          : bounds_of(&size.expression(), trust);
}

template <class AtomBounds>
Interval evaluate_bounds(const Polynomial& polynomial, const AtomBounds& atom_bounds) {
  Interval sum{0, 0};
  for (const Monomial& term : polynomial.terms()) {
    Interval product = enclose(term.coefficient, term.coefficient);
    for (const Atom atom : term.factors) product = interval_product(product, atom_bounds(atom));
    sum = interval_sum(sum, product);
  }
  return sum;
}

/// Shows that a polynomial is never negative: by its bounds, or by replacing a compound atom with
/// what it is made of. It gives up after a fixed number of steps.
class Prover {
 public:
  explicit Prover(Trust trust) : trust_(trust) {}

  bool non_negative(const Polynomial& goal) {
    if (goal.is_constant()) return goal.constant_term() >= 0;
    const Interval range = evaluate_bounds(goal, [&](Atom a) { return bounds_of(a, trust_); });
    if (range.low >= 0) return true;
    if (range.high < 0 || --steps_left_ < 0) return false;
    const std::vector<Atom> atoms = goal.atoms();
    return by_shifting(goal, atoms) ||
           std::ranges::any_of(atoms, [&](Atom atom) { return by_eliminating(goal, atom); });
  }

 private:
  /// Counts each atom from its lower bound, so that terms cancel: with s1 = 1 + t, s0*s1 - s0 is
  /// s0*t.
  bool by_shifting(Polynomial goal, std::span<const Atom> atoms) const {
    if (goal.terms().front().factors.size() == 1) return false;
    const auto shift = [&](Atom atom) {
      return std::max<std::int64_t>(bounds_of(atom, trust_).low, 0);
    };
    for (const Atom atom : atoms) {
      if (shift(atom) > 0)
        goal = goal.substitute(atom, Polynomial(Size(*atom)) + Size(shift(atom)));
    }
    const auto shifted = [&](Atom atom) {
      return interval_sum(bounds_of(atom, trust_), {-shift(atom), -shift(atom)});
    };
    return evaluate_bounds(goal, shifted).low >= 0;
  }

  bool by_eliminating(const Polynomial& goal, Atom atom) {
    if (steps_left_ < 0) return false;
    switch (atom->kind) {
      case Expression::Kind::Min:
      case Expression::Kind::Max: return by_cases(goal, atom);
      case Expression::Kind::FloorDiv: return by_quotient(goal, atom);
      case Expression::Kind::Mod: return by_remainder(goal, atom);
      default: return false;
    }
  }

  bool rises_with(const Polynomial& goal, Atom atom) {
    const std::optional<Polynomial> slope = goal.slope(atom);
    return slope && non_negative(*slope);
  }
  bool falls_with(const Polynomial& goal, Atom atom) {
    return rises_with(Polynomial() - goal, atom);
  }
  bool is_positive(Size size) { return non_negative(Polynomial(size) - Size(1)); }

  /// An extremum is one of its operands, and lies beyond each of them.
  bool by_cases(const Polynomial& goal, Atom atom) {
    const auto holds_at = [&](Size operand) {
      return --steps_left_ >= 0 && non_negative(goal.substitute(atom, operand));
    };
    const bool helps =
        atom->kind == Expression::Kind::Max ? rises_with(goal, atom) : falls_with(goal, atom);
    return helps ? std::ranges::any_of(atom->operands, holds_at)
                 : std::ranges::all_of(atom->operands, holds_at);
  }

  /// For k > 0, k*(x//k) lies in [x - k + 1, x], and an integer g with k*g > -k is not negative.
  bool by_quotient(const Polynomial& goal, Atom atom) {
    const std::optional<Polynomial> slope = goal.slope(atom);
    if (!slope || !is_positive(atom->operands[1])) return false;
    const Polynomial x = atom->operands[0];
    const Polynomial k = atom->operands[1];
    const Polynomial slack = k - Size(1);
    const Polynomial at_x = *slope * x + goal.substitute(atom, {}) * k + slack;
    if (non_negative(*slope)) return non_negative(at_x - *slope * slack);
    return non_negative(Polynomial() - *slope) && non_negative(at_x);
  }

  /// For k > 0, x%k lies in [0, k - 1], and does not exceed an x that is not negative.
  bool by_remainder(const Polynomial& goal, Atom atom) {
    const Size x = atom->operands[0];
    const Size k = atom->operands[1];
    if (!is_positive(k)) return false;
    if (rises_with(goal, atom)) return non_negative(goal.substitute(atom, {}));
    if (!falls_with(goal, atom)) return false;
    return non_negative(goal.substitute(atom, Polynomial(k) - Size(1))) ||
           (non_negative(x) && non_negative(goal.substitute(atom, x)));
  }

  Trust trust_;
  int steps_left_ = 100;
};

/// Whether a + gap <= b.
bool proves_gap(Size a, Size b, int gap, Trust trust) {
  if (!is_integer(a) || !is_integer(b)) return false;
  if (a == b) return gap == 0;
  if (a.is_static() && b.is_static()) return a.value() < b.value();
  const Interval left = bounds_of(a, trust);
  const Interval right = bounds_of(b, trust);
  if (high_of(left) + gap <= low_of(right)) return true;
  if (low_of(left) + gap > high_of(right)) return false;
  try {
    return Prover(trust).non_negative(Polynomial(b) - a - Size(gap));
  } catch (const SizeError&) {
    return false;
  }
}

/// Whether the difference is no multiple of what divides all its variable terms: 2*s0 and 2*s1 + 1.
bool differ_in_residue(Size a, Size b) {
  try {
    const Polynomial difference = Polynomial(a) - b;
    return !difference.is_constant() && difference.constant_term() % difference.content() != 0;
  } catch (const SizeError&) {
    return false;
  }
}

}  // namespace

Interval derive_bounds(const Expression& expression, Trust trust) {
  const auto operand = [&](std::size_t i) { return bounds_of(expression.operands[i], trust); };
  const auto extremum = [&](auto pick) {
    Interval range = operand(0);
    for (std::size_t i = 1; i < expression.operands.size(); ++i) {
      range = {pick(range.low, operand(i).low), pick(range.high, operand(i).high)};
    }
    return range;
  };
  if (!expression.integer) return {};
  switch (expression.kind) {
    case Expression::Kind::Symbol:
      if (expression.from_data && trust == Trust::Inputs) return {};
      if (trust == Trust::Records && expression.symbol->recorded_min) {
        return enclose(*expression.symbol->recorded_min,
                       expression.symbol->max.value_or(Interval::kNoHigh));
      }
      return enclose(expression.symbol->min.value_or(Interval::kNoLow),
                     expression.symbol->max.value_or(Interval::kNoHigh));
    case Expression::Kind::Polynomial:
      return evaluate_bounds(expression.polynomial, [&](Atom a) { return bounds_of(a, trust); });
    case Expression::Kind::FloorDiv: return interval_quotient(operand(0), operand(1));
    case Expression::Kind::Mod: return interval_remainder(operand(0), operand(1));
    case Expression::Kind::Min: return extremum(std::ranges::min);
    case Expression::Kind::Max: return extremum(std::ranges::max);
    default:
      return trust == Trust::Records && expression.text == kUnsure && !expression.operands.empty()
                 ? operand(0)
                 : Interval();
  }
}

bool proves_at_most(Size a, Size b, Trust trust) { return proves_gap(a, b, 0, trust); }
bool proves_less(Size a, Size b, Trust trust) { return proves_gap(a, b, 1, trust); }

Truth decide_at_most(Size a, Size b, Trust trust) {
  if (proves_at_most(a, b, trust)) return Truth::True;
  return proves_less(b, a, trust) ? Truth::False : Truth::Unknown;
}

Truth decide_equal(Size a, Size b, Trust trust) {
  if (!is_integer(a) || !is_integer(b)) return Truth::Unknown;
  if (proves_less(a, b, trust) || proves_less(b, a, trust) || differ_in_residue(a, b)) {
    return Truth::False;
  }
  return proves_at_most(a, b, trust) && proves_at_most(b, a, trust) ? Truth::True : Truth::Unknown;
}

}  // namespace reknit::engine::symbolic
