#pragma once

#include <cassert>
#include <cstdint>
#include <limits>
#include <stdexcept>

namespace reknit::engine {

struct Expression;

/// The answer to a question about sizes. `Unknown` means that neither answer can be proved.
enum class Truth : std::uint8_t { False, True, Unknown };

constexpr Truth truth(bool value) { return value ? Truth::True : Truth::False; }
constexpr bool proved(Truth value) { return value == Truth::True; }
constexpr bool refuted(Truth value) { return value == Truth::False; }
constexpr Truth operator!(Truth value) {
  return value == Truth::Unknown ? value : truth(refuted(value));
}
constexpr Truth operator&(Truth a, Truth b) { return refuted(a) || proved(b) ? a : b; }
constexpr Truth operator|(Truth a, Truth b) { return !((!a) & (!b)); }

/// Arithmetic on sizes overflowed or divided by zero.
class SizeError : public std::domain_error {
 public:
  using std::domain_error::domain_error;
};

/// An integer that is known, or an interned expression in a program's symbols.
///
/// It is one word: the values below `kMin` encode the address of an expression. Expressions are
/// kept in a normal form, so `==` is a sound but incomplete test of equality; `equal` tries harder.
class Size {
 public:
  static constexpr std::int64_t kMin = -(std::int64_t{1} << 62);

  constexpr Size() = default;
  /// Throws SizeError below `kMin`.
  constexpr Size(std::int64_t value) : bits_(value) {  // NOLINT(google-explicit-constructor)
    if (value < kMin) throw SizeError("the integer is too small for a size");
  }
  explicit Size(const Expression& expression)
      : bits_(kTag + reinterpret_cast<std::intptr_t>(&expression)) {}

  constexpr bool is_static() const { return bits_ >= kMin; }
  constexpr std::int64_t value() const {
    assert(is_static());
    return bits_;
  }
  const Expression& expression() const {
    assert(!is_static());
    return *reinterpret_cast<const Expression*>(bits_ - kTag);  // NOLINT(performance-no-int-to-ptr)
  }

  /// No address goes into it, since printed keys are made from it.
  std::uint64_t hash() const { return is_static() ? bits_ : ~expression_id(); }
  constexpr bool operator==(const Size&) const = default;

 private:
  std::uint64_t expression_id() const;

  static constexpr std::int64_t kTag = std::numeric_limits<std::int64_t>::min();
  std::int64_t bits_ = 0;
};

/// The slow paths of the operations below.
namespace symbolic {
Size add(Size a, Size b);
Size multiply(Size a, Size b);
Truth equal(Size a, Size b);
Truth at_most(Size a, Size b);
}  // namespace symbolic

inline Size operator+(Size a, Size b) {
  std::int64_t sum = 0;
  if (!a.is_static() || !b.is_static()) return symbolic::add(a, b);
  if (__builtin_add_overflow(a.value(), b.value(), &sum)) throw SizeError("a size overflows");
  return sum;
}

inline Size operator*(Size a, Size b) {
  std::int64_t product = 0;
  if (!a.is_static() || !b.is_static()) return symbolic::multiply(a, b);
  if (__builtin_mul_overflow(a.value(), b.value(), &product)) throw SizeError("a size overflows");
  return product;
}

inline Size operator-(Size a) { return a * -1; }
inline Size operator-(Size a, Size b) { return a + -b; }
inline Size& operator+=(Size& a, Size b) { return a = a + b; }
inline Size& operator*=(Size& a, Size b) { return a = a * b; }

/// Python's `//` and `%`.
Size floor_divide(Size a, Size b);
Size modulo(Size a, Size b);
Size minimum(Size a, Size b);
Size maximum(Size a, Size b);

/// Comparisons over the whole of the declared ranges. Example sizes play no part.
inline Truth equal(Size a, Size b) {
  if (a == b) return Truth::True;
  return a.is_static() && b.is_static() ? Truth::False : symbolic::equal(a, b);
}
inline Truth at_most(Size a, Size b) {
  return a.is_static() && b.is_static() ? truth(a.value() <= b.value()) : symbolic::at_most(a, b);
}
inline Truth less(Size a, Size b) { return !at_most(b, a); }

}  // namespace reknit::engine
