#include "engine/interpret/numbers.h"

#include <charconv>
#include <cmath>
#include <limits>
#include <map>

#include <fmt/format.h>

#include "engine/interpret/arithmetic.h"
#include "engine/types/object.h"

namespace reknit::engine {
namespace {

using dsl::Builtin;

constexpr Datum kRaises = Datum::unbound();

bool is_condition(const Datum& datum) {
  return datum.is(Datum::Kind::Bool) || datum.is(Datum::Kind::Unknown);
}

std::optional<std::int64_t> plain_integer(const Datum& datum) {
  if (datum.is(Datum::Kind::Bool)) return datum.as_bool() ? 1 : 0;
  if (datum.is(Datum::Kind::Int)) return datum.as_int();
  const std::optional<Size> size = datum.to_size();
  return size && size->is_static() ? std::optional(size->value()) : std::nullopt;
}

Datum shifted(Builtin op, const Datum& number, std::int64_t count) {
  constexpr std::int64_t kSignBit = 63;
  const std::optional<std::int64_t> value = plain_integer(number);
  if (count < 0) return kRaises;
  if (!value) {
    if (!number.to_size() || count >= kSignBit) return kRaises;
    return calculate(op == Builtin::ShiftLeft ? Builtin::Multiply : Builtin::FloorDivide, number,
                     Datum::integer(std::int64_t{1} << count));
  }
  count = std::min(count, kSignBit + 1);
  if (op == Builtin::ShiftRight) return Datum::integer(*value >> std::min(count, kSignBit));
  const std::int64_t moved = count > kSignBit ? 0 : *value << count;
  return moved >> std::min(count, kSignBit) == *value ? Datum::integer(moved) : kRaises;
}

Datum whole(double value) {
  return value >= -0x1p63 && value < 0x1p63 ? Datum::integer(static_cast<std::int64_t>(value))
                                            : kRaises;
}

/// Python rounds the exact value of the float, as printing does.
Datum to_decimals(const Datum& number, const Datum& decimals) {
  constexpr std::int64_t kExact = 1100;  // No float has more.
  const std::optional<std::int64_t> count = plain_integer(decimals);
  if (!count || *count < 0) return kRaises;
  if (!number.is(Datum::Kind::Float)) return calculate(Builtin::Add, number, Datum::integer(0));
  const std::string text = fmt::format("{:.{}f}", number.as_float(), std::min(*count, kExact));
  double rounded = 0;
  std::from_chars(text.data(), text.data() + text.size(), rounded);
  return Datum::real(rounded);
}

Datum logarithm(Builtin function, const Datum& number) {
  if (!number.is_number() || number.to_double() <= 0) return kRaises;
  const double x = number.to_double();
  return Datum::real(function == Builtin::Log2 ? std::log2(x) : std::log(x));
}

class DTypeLimits final : public Object {
 public:
  /// In the order of `dsl::kLimitNames`.
  DTypeLimits(DType dtype, std::vector<Datum> limits) : dtype_(dtype), limits_(std::move(limits)) {
    limits_.insert(limits_.begin(), Datum::integer(std::int64_t{8} * element_size(dtype)));
  }

  std::string describe() const override { return "the limits of " + name_of(dtype_); }

  Datum attribute(std::string_view name, Heap /*heap*/) const override {
    const auto position = static_cast<std::size_t>(std::ranges::find(dsl::kLimitNames, name) -
                                                   dsl::kLimitNames.begin());
    return position < limits_.size() ? limits_[position] : kRaises;
  }

 private:
  DType dtype_;
  std::vector<Datum> limits_;
};

std::map<DType, DTypeLimits> all_limits() {
  using enum DType;
  std::map<DType, DTypeLimits> all;
  for (const DType dtype : {UInt8, Int8, Int16, Int32, Int64, UInt16, UInt32, UInt64}) {
    const Datum greatest = dtype == UInt64 ? kRaises : Datum::integer(greatest_integer(dtype));
    all.try_emplace(dtype, dtype, std::vector{Datum::integer(least_integer(dtype)), greatest});
  }
  const auto add = [&](DType dtype, double greatest, double epsilon, double tiny) {
    const double least = dtype == Float8E8M0Fnu ? tiny : -greatest;
    all.try_emplace(dtype, dtype,
                    std::vector{Datum::real(least), Datum::real(greatest), Datum::real(epsilon),
                                Datum::real(tiny), Datum::real(tiny)});
  };
  for (const DType dtype : {Float16, Complex32}) add(dtype, 65504, 0x1p-10, 0x1p-14);
  for (const DType dtype : {Float32, Complex64}) add(dtype, 0x1.fffffep127, 0x1p-23, 0x1p-126);
  for (const DType dtype : {Float64, Complex128})
    add(dtype, std::numeric_limits<double>::max(), 0x1p-52, 0x1p-1022);
  add(BFloat16, 0x1.fep127, 0x1p-7, 0x1p-126);
  add(Float8E4M3Fn, 448, 0x1p-3, 0x1p-6);
  add(Float8E4M3FnUz, 240, 0x1p-3, 0x1p-7);
  add(Float8E5M2, 57344, 0x1p-2, 0x1p-14);
  add(Float8E5M2FnUz, 57344, 0x1p-3, 0x1p-15);
  add(Float8E8M0Fnu, 0x1p127, 1, 0x1p-127);
  return all;
}

}  // namespace

[[gnu::noinline]] Datum on_bits(Builtin op, const Datum& a, const Datum& b) {
  const std::optional<std::int64_t> right = plain_integer(b);
  if (op == Builtin::ShiftLeft || op == Builtin::ShiftRight)
    return right ? shifted(op, a, *right) : kRaises;
  if (is_condition(a) && is_condition(b))
    return Datum::of(op == Builtin::BitAnd ? truth_of(a) & truth_of(b) : truth_of(a) | truth_of(b));
  const std::optional<std::int64_t> left = plain_integer(a);
  if (!left || !right) return kRaises;
  return Datum::integer(op == Builtin::BitAnd ? *left & *right : *left | *right);
}

[[gnu::noinline]] Datum on_number(Builtin function, Arguments arguments, Workspace& workspace) {
  using enum Builtin;
  const std::optional<std::int64_t> integer = plain_integer(arguments[0]);
  const Datum number = integer ? Datum::integer(*integer) : arguments[0];
  if (function == Round && arguments.size() == 2) return to_decimals(number, arguments[1]);
  const bool rounds =
      function == Ceil || function == Floor || function == Round || function == ToInt;
  if (rounds && (integer || number.to_size())) return number;
  if (!number.is_number()) return kRaises;

  const double x = number.to_double();
  switch (function) {
    case Ceil: return whole(std::ceil(x));
    case Floor: return whole(std::floor(x));
    case Round: return whole(std::nearbyint(x));
    case ToInt: return whole(std::trunc(x));
    case Exp:
      return std::isinf(std::exp(x)) && std::isfinite(x) ? kRaises : Datum::real(std::exp(x));
    case Sqrt: return x < 0 ? kRaises : Datum::real(std::sqrt(x));
    case Log:
    case Log2:
      return arguments.size() == 1
                 ? logarithm(function, number)
                 : calculate(Divide, logarithm(Log, number), logarithm(Log, arguments[1]));
    case Frexp: {
      int exponent = 0;
      const double mantissa = std::isfinite(x) ? std::frexp(x, &exponent) : x;
      return workspace.list(std::array{Datum::real(mantissa), Datum::integer(exponent)});
    }
    default: return Datum::real(x);
  }
}

[[gnu::noinline]] Datum limits_of(Builtin function, const Datum& dtype) {
  static const std::map<DType, DTypeLimits> kLimits = all_limits();
  const auto found = dtype.is(Datum::Kind::DType) ? kLimits.find(dtype.as_dtype()) : kLimits.end();
  if (found == kLimits.end() ||
      (category(found->first) == Category::Integer) != (function == Builtin::IntInfo))
    return kRaises;
  return Datum::of(found->second);
}

}  // namespace reknit::engine
