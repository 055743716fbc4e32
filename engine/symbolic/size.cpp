#include "engine/symbolic/size.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/symbolic/prover.h"

namespace reknit::engine {
namespace symbolic {
namespace {

/// What slices take for "to the end". No size that a call can be given exceeds it.
constexpr Size kLargestSize = std::numeric_limits<std::int64_t>::max();
/// Beyond this, the operands of Min and Max are not compared pair by pair.
constexpr std::size_t kMaxCompared = 16;

Symbols::Table& table_of(Size a, Size b) { return *(a.is_static() ? b : a).expression().table; }
bool are_integers(Size a, Size b) { return is_integer(a) && is_integer(b); }
bool has_kind(Size size, Expression::Kind kind) {
  return !size.is_static() && size.expression().kind == kind;
}

bool never_zero(Size size) {
  return proves_less(0, size, Trust::Inputs) || proves_less(size, 0, Trust::Inputs);
}

bool is_remainder(Size rest, Size divisor) {
  return proves_at_most(0, rest, Trust::Inputs) && proves_less(rest, divisor, Trust::Inputs);
}

/// A dividend as quotient * divisor + rest.
struct Division {
  Size quotient;
  Size rest;
};

/// Takes out of `a` the multiples of `b` that show in its terms.
Division take_multiples(Size a, Size b) {
  if (!never_zero(b)) return {0, a};
  const Polynomial dividend = a;
  const Polynomial divisor = b;
  Polynomial quotient = divisor.terms().size() == 1
                            ? dividend.multiples_of(divisor.terms().front())
                            : dividend.divide_exactly(divisor).value_or(Polynomial());
  if (b.is_static()) {
    quotient = quotient + floor_divide((dividend - quotient * divisor).constant_term(), b);
  }
  Symbols::Table& table = table_of(a, b);
  return {table.intern(quotient), table.intern(dividend - quotient * divisor)};
}

/// `rest // b`, for a rest that `take_multiples` has left.
Size divide_rest(Size rest, Size b) {
  if (rest.is_static() && b.is_static()) return floor_divide(rest, b);
  if ((rest == 0 && never_zero(b)) || is_remainder(rest, b)) return 0;
  Symbols::Table& table = table_of(rest, b);
  if (b.is_static() && b.value() > 0) {
    const Polynomial dividend = rest;
    const Size constant = dividend.constant_term();
    const Size variable = rest - constant;
    // (g*x + c) // (g*k) is (x + c//g) // k.
    if (const std::int64_t common = std::gcd(dividend.content(), b.value()); common > 1) {
      return floor_divide(floor_divide(variable, common) + floor_divide(constant, common),
                          b.value() / common);
    }
    // (x//k + c) // b is (x + c*k) // (k*b).
    if (has_kind(variable, Expression::Kind::FloorDiv)) {
      const Size x = variable.expression().operands[0];
      const Size k = variable.expression().operands[1];
      if (k.is_static() && k.value() > 0) return floor_divide(x + constant * k, k * b);
    }
  }
  return table.intern(
      {.kind = Expression::Kind::FloorDiv, .text = "FloorDiv", .operands = {rest, b}});
}

/// The operands that the extremum of `a` and `b` has if nested ones are flattened, in normal order.
std::vector<Size> candidates(Expression::Kind kind, Size a, Size b) {
  std::vector<Size> all;
  for (const Size size : {a, b}) {
    if (has_kind(size, kind)) {
      std::ranges::copy(size.expression().operands, std::back_inserter(all));
    } else {
      all.push_back(size);
    }
  }
  std::ranges::sort(all, {}, [](Size size) {
    return size.is_static() ? std::pair(std::size_t{0}, size.value())
                            : std::pair(size.expression().id + 1, std::int64_t{0});
  });
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

Size extremum_of(Expression::Kind kind, Size a, Size b) {
  const bool is_min = kind == Expression::Kind::Min;
  const char* name = is_min ? "Min" : "Max";
  Symbols::Table& table = table_of(a, b);
  if (!are_integers(a, b)) return table.opaque(name, std::array{a, b});

  std::vector<Size> operands = candidates(kind, a, b);
  for (std::size_t i = operands.size(); operands.size() <= kMaxCompared && i-- > 0;) {
    const Size operand = operands[i];
    const auto beats = [&](Size rival) {
      return rival != operand && (is_min ? proves_at_most(rival, operand, Trust::Inputs)
                                         : proves_at_most(operand, rival, Trust::Inputs));
    };
    if (std::ranges::any_of(operands, beats)) std::erase(operands, operand);
  }
  if (operands.size() == 1) return operands.front();
  return table.intern({.kind = kind, .text = name, .operands = std::move(operands)});
}

}  // namespace

Size add(Size a, Size b) {
  if (!are_integers(a, b)) return table_of(a, b).opaque("Add", std::array{a, b});
  if (a == 0 || b == 0) return a == 0 ? b : a;
  return table_of(a, b).intern(Polynomial(a) + Polynomial(b));
}

Size multiply(Size a, Size b) {
  if (!are_integers(a, b)) return table_of(a, b).opaque("Mul", std::array{a, b});
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return table_of(a, b).intern(Polynomial(a) * Polynomial(b));
}

Truth equal(Size a, Size b) { return decide_equal(a, b, Trust::InputsAndAsserts); }

Truth at_most(Size a, Size b) {
  if (b == kLargestSize && is_integer(a)) return Truth::True;
  return decide_at_most(a, b, Trust::InputsAndAsserts);
}

}  // namespace symbolic

std::uint64_t Size::expression_id() const { return expression().id; }

Size floor_divide(Size a, Size b) {
  if (b == 0) throw SizeError("a size is divided by zero");
  if (a.is_static() && b.is_static()) {
    const bool rounds_up = a.value() % b.value() != 0 && (a.value() < 0) != (b.value() < 0);
    return (a.value() / b.value()) - (rounds_up ? 1 : 0);
  }
  if (!symbolic::are_integers(a, b)) {
    return symbolic::table_of(a, b).opaque("FloorDiv", std::array{a, b});
  }
  const auto [quotient, rest] = symbolic::take_multiples(a, b);
  return quotient + symbolic::divide_rest(rest, b);
}

Size modulo(Size a, Size b) {
  using symbolic::Trust;
  if (b == 0) throw SizeError("a size is divided by zero");
  if (a.is_static() && b.is_static()) {
    const std::int64_t rest = a.value() % b.value();
    return rest != 0 && (rest < 0) != (b.value() < 0) ? rest + b.value() : rest;
  }
  Symbols::Table& table = symbolic::table_of(a, b);
  if (!symbolic::are_integers(a, b)) return table.opaque("PythonMod", std::array{a, b});
  const Size rest = symbolic::take_multiples(a, b).rest;
  if (rest.is_static() && b.is_static()) return modulo(rest, b);
  if ((rest == 0 && symbolic::never_zero(b)) || symbolic::is_remainder(rest, b)) return rest;
  // PyTorch's Mod is defined only where no operand is negative.
  const bool natural =
      proves_at_most(0, rest, Trust::Inputs) && proves_at_most(0, b, Trust::Inputs);
  return table.intern({.kind = Expression::Kind::Mod,
                       .text = natural ? "Mod" : "PythonMod",
                       .operands = {rest, b}});
}

Size minimum(Size a, Size b) {
  if (a.is_static() && b.is_static()) return std::min(a.value(), b.value());
  if (a == symbolic::kLargestSize && symbolic::is_integer(b)) return b;
  if (b == symbolic::kLargestSize && symbolic::is_integer(a)) return a;
  return symbolic::extremum_of(Expression::Kind::Min, a, b);
}

Size maximum(Size a, Size b) {
  if (a.is_static() && b.is_static()) return std::max(a.value(), b.value());
  return symbolic::extremum_of(Expression::Kind::Max, a, b);
}

}  // namespace reknit::engine
