#include <cmath>

#include "engine/eval/kernels/kernels.h"
#include "engine/ops/effects.h"

// Python's arithmetic on scalars, what reads a scalar off a tensor, and assertions.

namespace reknit::engine::eval {
namespace {

using enum Function;

constexpr const char* kBeyondInt64 = "the integer does not fit 64 bits";

bool is_float(const Datum& number) { return number.is(Datum::Kind::Float); }

Datum number_at(const Call& call, std::size_t position) {
  const Datum number = call.arguments()[position];
  support_only(number.is_number(), "an operand is not a number");
  return number;
}

std::int64_t whole(const Datum& number) {
  require(!is_float(number), "it takes only integers");
  return number.is(Datum::Kind::Int) ? number.as_int()
                                     : static_cast<std::int64_t>(number.as_bool());
}

/// Python compares and divides large integers exactly, which a double cannot.
double exactly_real(const Datum& number) {
  support_only(is_float(number) || std::abs(number.to_double()) < 0x1p53,
               "the integer is too large for exact arithmetic with reals");
  return number.to_double();
}

/// Python's integers do not wrap.
bool wraps(Function function, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  switch (function) {
    case Add: return __builtin_add_overflow(a, b, &result);
    case Subtract: return __builtin_sub_overflow(a, b, &result);
    case Multiply: return __builtin_mul_overflow(a, b, &result);
    case FloorDivide: return b == -1 && a == INT64_MIN;
    case ShiftLeft:
      return a != 0 && (b > 62 || __builtin_mul_overflow(a, INT64_C(1) << b, &result));
    case Pow: return std::abs(std::pow(static_cast<double>(a), static_cast<double>(b))) >= 0x1p62;
    default: return false;
  }
}

Datum real_arithmetic(Function function, double a, double b) {
  const double result = compute(function, a, b, 0.0);
  require(function != Pow || std::isfinite(result) || !std::isfinite(a) || !std::isfinite(b),
          "the power is not a real number");
  const bool is_zero_remainder = function == Remainder && result == 0;
  return Datum::real(is_zero_remainder ? std::copysign(0.0, b) : result);
}

void scalar_arithmetic(Call& call) {
  const Function function = call.function();
  const Datum a = number_at(call, 0);
  const Datum b = number_at(call, 1);
  const bool divides = function == Divide || function == FloorDivide || function == Remainder;
  require(!divides || b.to_double() != 0, "division by zero");
  if (function == Divide) return call.give(Datum::real(exactly_real(a) / exactly_real(b)));
  if (is_float(a) || is_float(b) || (function == Pow && b.to_double() < 0)) {
    return call.give(real_arithmetic(function, a.to_double(), b.to_double()));
  }
  support_only(!wraps(function, whole(a), whole(b)), kBeyondInt64);
  call.give(Datum::integer(compute<std::int64_t>(function, whole(a), whole(b), 0)));
}

void scalar_bitwise(Call& call) {
  const Datum a = number_at(call, 0);
  const Datum b = number_at(call, 1);
  const bool shifts = call.function() == ShiftLeft || call.function() == ShiftRight;
  require(!shifts || whole(b) >= 0, "the shift is negative");
  support_only(!wraps(call.function(), whole(a), whole(b)), kBeyondInt64);
  const auto result = compute<std::int64_t>(call.function(), whole(a), whole(b), 0);
  const bool is_logic = !shifts && a.is(Datum::Kind::Bool) && b.is(Datum::Kind::Bool);
  call.give(is_logic ? Datum::boolean(result != 0) : Datum::integer(result));
}

bool compares(Function function, const Datum& a, const Datum& b) {
  if (is_float(a) || is_float(b))
    return compute(function, exactly_real(a), exactly_real(b), 0.0) != 0;
  return compute<std::int64_t>(function, whole(a), whole(b), 0) != 0;
}

void scalar_comparison(Call& call) {
  call.give(Datum::boolean(compares(call.function(), number_at(call, 0), number_at(call, 1))));
}

void swapped_scalar_comparison(Call& call) {
  call.give(Datum::boolean(compares(call.function(), number_at(call, 1), number_at(call, 0))));
}

/// The result is real if either operand is.
void scalar_extreme(Call& call) {
  const Datum a = number_at(call, 0);
  const Datum b = number_at(call, 1);
  const bool second_wins = call.function() == Max ? compares(Less, a, b) : compares(Less, b, a);
  const Datum winner = second_wins ? b : a;
  call.give(is_float(a) || is_float(b) ? Datum::real(winner.to_double()) : winner);
}

/// `-a` and `+a`
void scalar_sign(Call& call) {
  const Datum a = number_at(call, 0);
  if (is_float(a)) return call.give(Datum::real(compute(call.function(), a.as_float(), 0.0, 0.0)));
  support_only(call.function() == Copy || whole(a) != INT64_MIN, kBeyondInt64);
  call.give(Datum::integer(compute<std::int64_t>(call.function(), whole(a), 0, 0)));
}

void scalar_to_integer(Call& call) {
  const Datum a = number_at(call, 0);
  if (!is_float(a)) return call.give(Datum::integer(whole(a)));
  require(std::isfinite(a.as_float()), "the number is not finite");
  support_only(std::abs(a.as_float()) < 0x1p63, kBeyondInt64);
  call.give(Datum::integer(static_cast<std::int64_t>(a.as_float())));
}

void scalar_to_real(Call& call) {
  const double a = number_at(call, 0).to_double();
  require(call.function() != Sqrt || !(a < 0), "the root is not a real number");
  call.give(Datum::real(compute(call.function(), a, 0.0, 0.0)));
}

bool is_true(const Datum& number) { return number.to_double() != 0; }

void scalar_not(Call& call) { call.give(Datum::boolean(!is_true(number_at(call, 0)))); }
void scalar_choice(Call& call) { call.give(number_at(call, is_true(number_at(call, 0)) ? 1 : 2)); }

void size_along(Call& call) {
  call.give(Datum::integer(call.self().sizes[call.self().axis(call.integer("dim"))]));
}

void stride_along(Call& call) {
  call.give(Datum::integer(call.self().strides[call.self().axis(call.integer("dim"))]));
}

void assert_arguments(Call& call) {
  const Truth holds = assertion_holds(call.op(), call.arguments());
  require(!refuted(holds), "the assertion fails");
  support_only(proved(holds), "the assertion cannot be decided");
}

constexpr std::array kScalars = std::to_array<Kernel>({
    {"operator.add", scalar_arithmetic, Add},
    {"operator.sub", scalar_arithmetic, Subtract},
    {"operator.mul", scalar_arithmetic, Multiply},
    {"operator.truediv", scalar_arithmetic, Divide},
    {"operator.floordiv", scalar_arithmetic, FloorDivide},
    {"operator.mod", scalar_arithmetic, Remainder},
    {"operator.pow", scalar_arithmetic, Pow},
    {"operator.and_", scalar_bitwise, And},
    {"operator.or_", scalar_bitwise, Or},
    {"operator.lshift", scalar_bitwise, ShiftLeft},
    {"operator.rshift", scalar_bitwise, ShiftRight},
    {"operator.eq", scalar_comparison, Equal},
    {"operator.ne", scalar_comparison, NotEqual},
    {"operator.lt", scalar_comparison, Less},
    {"operator.le", scalar_comparison, LessEqual},
    {"operator.gt", swapped_scalar_comparison, Less},
    {"operator.ge", swapped_scalar_comparison, LessEqual},
    {"operator.sym_min", scalar_extreme, Min},
    {"operator.sym_max", scalar_extreme, Max},
    {"operator.neg", scalar_sign, Negate},
    {"operator.pos", scalar_sign, Copy},
    {"operator.sym_int operator.trunc", scalar_to_integer},
    {"operator.sym_float", scalar_to_real, Copy},
    {"operator.sym_sqrt", scalar_to_real, Sqrt},
    {"operator.sym_not", scalar_not},
    {"operator.sym_ite", scalar_choice},
    {"item _local_scalar_dense", [](Call& call) { call.give(item(call.self())); }},
    {"sym_size.int", size_along},
    {"sym_stride.int", stride_along},
    {"sym_numel", [](Call& call) { call.give(Datum::integer(call.self().numel())); }},
    {"sym_storage_offset", [](Call& call) { call.give(Datum::integer(call.self().offset)); }},
    {"_assert_scalar _assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size",
     assert_arguments},
    {"_assert_async _assert_async.msg",
     [](Call& call) { require(is_true(item(call.self())), "the assertion fails"); }},
});

}  // namespace

std::span<const Kernel> scalar_kernels() { return kScalars; }

}  // namespace reknit::engine::eval
