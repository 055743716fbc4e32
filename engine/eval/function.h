#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "engine/types/element.h"

// What is computed for one element, on the host and on the device.

namespace reknit::engine::eval {

/// A function of up to three numbers of one type: int64_t, float or double.
enum class Function : std::uint8_t {
  // A few instructions each, which loops vectorise.
  Copy,
  Add,
  Subtract,
  Multiply,
  AddProduct,  // a + b * c
  Negate,
  Abs,
  Sign,
  Min,  // These two pass NaN on, and prefer the first of equals.
  Max,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Where,
  // For integers.
  And,
  Or,
  Xor,
  // For reals.
  Divide,
  Sqrt,
  Rsqrt,
  Floor,
  Ceil,
  Trunc,
  Round,
  CopySign,

  // The rest are called element by element.
  Pow,
  FloorDivide,
  Fmod,
  Remainder,
  // For integers.
  TruncDivide,
  ShiftLeft,
  ShiftRight,
  // For reals.
  Exp,
  Exp2,
  Expm1,
  Log,
  Log2,
  Log10,
  Log1p,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Erfc,
  Sigmoid,
  Atan2,
  Hypot,
};

constexpr int kSimpleFunctions = static_cast<int>(Function::Pow);

REKNIT_SHARED std::int64_t simple_integer(Function function, std::int64_t a, std::int64_t b,
                                          std::int64_t c) {
  using enum Function;
  // Unsigned arithmetic wraps as PyTorch's does.
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  switch (function) {
    case Add: return static_cast<std::int64_t>(x + y);
    case Subtract: return static_cast<std::int64_t>(x - y);
    case Multiply: return static_cast<std::int64_t>(x * y);
    case AddProduct: return static_cast<std::int64_t>(x + (y * static_cast<std::uint64_t>(c)));
    case Negate: return static_cast<std::int64_t>(-x);
    case Abs: return static_cast<std::int64_t>(a < 0 ? -x : x);
    case Min: return b < a ? b : a;
    case Max: return b > a ? b : a;
    case And: return a & b;
    case Or: return a | b;
    case Xor: return a ^ b;
    default: return a;
  }
}

template <class T>
REKNIT_SHARED T simple_real(Function function, T a, T b, T c) {
  using enum Function;
  switch (function) {
    case Add: return a + b;
    case Subtract: return a - b;
    case Multiply: return a * b;
    case AddProduct: return a + (b * c);
    case Negate: return -a;
    case Abs: return std::fabs(a);
    case Min: return b < a || std::isnan(b) ? b : a;
    case Max: return b > a || std::isnan(b) ? b : a;
    case Divide: return a / b;
    case Sqrt: return std::sqrt(a);
    case Rsqrt: return 1 / std::sqrt(a);
    case Floor: return std::floor(a);
    case Ceil: return std::ceil(a);
    case Trunc: return std::trunc(a);
    case Round: return std::nearbyint(a);
    case CopySign: return std::copysign(a, b);
    default: return a;
  }
}

/// The first `kSimpleFunctions`.
template <class T>
REKNIT_SHARED T compute_simple(Function function, T a, T b, T c) {
  using enum Function;
  switch (function) {
    case Sign: return static_cast<T>(a > 0) - static_cast<T>(a < 0);
    case Equal: return static_cast<T>(a == b);
    case NotEqual: return static_cast<T>(a != b);
    case Less: return static_cast<T>(a < b);
    case LessEqual: return static_cast<T>(a <= b);
    case Where: return a != 0 ? b : c;
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    return simple_integer(function, a, b, c);
  } else {
    return simple_real(function, a, b, c);
  }
}

REKNIT_SHARED std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  std::uint64_t power = 1;
  auto square = static_cast<std::uint64_t>(base);
  for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1U) {
    if ((bits & 1U) != 0) power *= square;
    square *= square;
  }
  return static_cast<std::int64_t>(power);
}

/// Whether a remainder that has the dividend's sign lacks the divisor's.
template <class T>
REKNIT_SHARED bool opposes(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}

REKNIT_SHARED std::int64_t compute_hard(Function function, std::int64_t a, std::int64_t b) {
  using enum Function;
  const bool shifts_out = b < 0 || b > 63;
  if (function == Pow) return integer_power(a, b);
  if (function == ShiftLeft) return shifts_out ? 0 : a << b;
  if (function == ShiftRight) return a >> (shifts_out ? 63 : b);
  // Kernels refuse a zero divisor, and the lowest integer over -1 would trap.
  const bool traps = b == 0 || b == -1;
  const std::int64_t quotient = traps ? simple_integer(Multiply, a, b, 0) : a / b;
  const std::int64_t rest = traps ? 0 : a % b;
  switch (function) {
    case FloorDivide: return opposes(rest, b) ? quotient - 1 : quotient;
    case Remainder: return opposes(rest, b) ? rest + b : rest;
    case Fmod: return rest;
    default: return quotient;
  }
}

/// Python's `//`, which is exact where `floor(a / b)` is not.
template <class T>
REKNIT_SHARED T floor_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T rest = std::fmod(a, b);
  const T near = ((a - rest) / b) - static_cast<T>(opposes(rest, b));
  if (near == 0) return std::copysign(T{0}, a / b);
  const T below = std::floor(near);
  return near - below > T{0.5} ? below + 1 : below;
}

template <class T>
REKNIT_SHARED T compute_hard(Function function, T a, T b) {
  using enum Function;
  switch (function) {
    case Pow: return std::pow(a, b);
    case FloorDivide: return floor_quotient(a, b);
    case Fmod: return std::fmod(a, b);
    case Remainder: {
      const T rest = std::fmod(a, b);
      return opposes(rest, b) ? rest + b : rest;
    }
    case Exp: return std::exp(a);
    case Exp2: return std::exp2(a);
    case Expm1: return std::expm1(a);
    case Log: return std::log(a);
    case Log2: return std::log2(a);
    case Log10: return std::log10(a);
    case Log1p: return std::log1p(a);
    case Sin: return std::sin(a);
    case Cos: return std::cos(a);
    case Tan: return std::tan(a);
    case Asin: return std::asin(a);
    case Acos: return std::acos(a);
    case Atan: return std::atan(a);
    case Sinh: return std::sinh(a);
    case Cosh: return std::cosh(a);
    case Tanh: return std::tanh(a);
    case Asinh: return std::asinh(a);
    case Acosh: return std::acosh(a);
    case Atanh: return std::atanh(a);
    case Erf: return std::erf(a);
    case Erfc: return std::erfc(a);
    case Sigmoid: return 1 / (1 + std::exp(-a));
    case Atan2: return std::atan2(a, b);
    case Hypot: return std::hypot(a, b);
    default: return a;
  }
}

template <class T>
REKNIT_SHARED T compute(Function function, T a, T b, T c) {
  return static_cast<int>(function) < kSimpleFunctions ? compute_simple(function, a, b, c)
                                                       : compute_hard(function, a, b);
}

}  // namespace reknit::engine::eval
