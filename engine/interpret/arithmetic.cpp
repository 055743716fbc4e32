#include "engine/interpret/arithmetic.h"

#include <cmath>

#include "engine/types/object.h"

namespace reknit::engine {
namespace {

using dsl::Builtin;

bool is_symbolic_scalar(const Datum& datum) {
  return datum.is(Datum::Kind::Symbolic) || datum.is(Datum::Kind::Unknown) ||
         (datum.is_value() && datum.type().is_scalar());
}

bool is_named_device(const Datum& device, const Datum& name) {
  return device.is(Datum::Kind::Device) && name.is(Datum::Kind::String) &&
         name.text() == name_of(device.as_device());
}

std::optional<Size> integer_of(const Datum& datum) {
  return datum.is(Datum::Kind::Bool) ? Size(datum.as_bool() ? 1 : 0) : datum.to_size();
}

Datum power_of_size(Size base, Size exponent) {
  constexpr std::int64_t kMostFactors = 64;
  if (!exponent.is_static() || exponent.value() > kMostFactors) return Datum::unbound();
  Size product = 1;
  for (std::int64_t i = 0; i < exponent.value(); ++i) product *= base;
  return Datum::of(product);
}

Datum on_sizes(Builtin op, Size a, Size b) {
  switch (op) {
    case Builtin::Add: return Datum::of(a + b);
    case Builtin::Subtract: return Datum::of(a - b);
    case Builtin::Multiply: return Datum::of(a * b);
    case Builtin::FloorDivide:
      return proved(equal(b, 0)) ? Datum::unbound() : Datum::of(floor_divide(a, b));
    case Builtin::Modulo: return proved(equal(b, 0)) ? Datum::unbound() : Datum::of(modulo(a, b));
    case Builtin::Power: return power_of_size(a, b);
    case Builtin::Less: return Datum::of(less(a, b));
    case Builtin::AtMost: return Datum::of(at_most(a, b));
    case Builtin::Min: return Datum::of(minimum(a, b));
    case Builtin::Max: return Datum::of(maximum(a, b));
    default: return Datum::unbound();
  }
}

Datum on_floats(Builtin op, double a, double b) {
  const bool divides = op == Builtin::Divide || op == Builtin::FloorDivide || op == Builtin::Modulo;
  if (divides && b == 0) return Datum::unbound();
  switch (op) {
    case Builtin::Add: return Datum::real(a + b);
    case Builtin::Subtract: return Datum::real(a - b);
    case Builtin::Multiply: return Datum::real(a * b);
    case Builtin::Divide: return Datum::real(a / b);
    case Builtin::FloorDivide: return Datum::real(std::floor(a / b));
    case Builtin::Modulo: {
      const double rest = std::fmod(a, b);
      return Datum::real(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
    }
    case Builtin::Power: return Datum::real(std::pow(a, b));
    case Builtin::Less: return Datum::boolean(a < b);
    case Builtin::AtMost: return Datum::boolean(a <= b);
    default: return Datum::unbound();
  }
}

}  // namespace

Truth detail::same(const Datum& a, const Datum& b) {
  if (a.is_list() && b.is_list()) {
    if (a.items().size() != b.items().size()) return Truth::False;
    if (a.items().data() == b.items().data()) return Truth::True;
    Truth all = Truth::True;
    for (std::size_t i = 0; i < a.items().size() && !refuted(all); ++i) {
      all = all & engine::same(a.items()[i], b.items()[i]);
    }
    return all;
  }
  if (a == b) return a.is(Datum::Kind::Unknown) ? Truth::Unknown : Truth::True;
  const std::optional<Size> size_a = a.to_size();
  const std::optional<Size> size_b = b.to_size();
  if (size_a && size_b) return equal(*size_a, *size_b);
  const auto may_be_number = [](const Datum& d) { return d.is_number() || is_symbolic_scalar(d); };
  if ((is_symbolic_scalar(a) && may_be_number(b)) || (is_symbolic_scalar(b) && may_be_number(a))) {
    return Truth::Unknown;
  }
  return truth(is_named_device(a, b) || is_named_device(b, a));
}

Truth detail::truth_of(const Datum& datum) {
  if (datum.is_number()) return truth(datum.to_double() != 0);
  if (datum.is_list()) return truth(!datum.items().empty());
  if (datum.is(Datum::Kind::String)) return truth(!datum.text().empty());
  if (datum.is_none()) return Truth::False;
  if (datum.is(Datum::Kind::Object)) return truth(datum.as_object().is_true());
  if (const std::optional<Size> size = datum.to_size()) return !equal(*size, 0);
  if (datum.is_value() && datum.type().kind == Type::Kind::Bool) return holds(datum.type().scalar);
  return Truth::Unknown;
}

Datum calculate(Builtin op, const Datum& a, const Datum& b) {
  const std::optional<Size> size_a = integer_of(a);
  const std::optional<Size> size_b = integer_of(b);
  const bool fractional =
      op == Builtin::Divide || (op == Builtin::Power && size_b && !proved(at_most(0, *size_b)));
  if (size_a && size_b && !fractional) return on_sizes(op, *size_a, *size_b);
  if (!a.is_number() || !b.is_number()) return Datum::unbound();
  if (op == Builtin::Min) return b.to_double() < a.to_double() ? b : a;
  if (op == Builtin::Max) return b.to_double() > a.to_double() ? b : a;
  return on_floats(op, a.to_double(), b.to_double());
}

Datum negate(const Datum& number) {
  if (number.is(Datum::Kind::Float)) return Datum::real(-number.as_float());
  return calculate(Builtin::Subtract, Datum::integer(0), number);
}

}  // namespace reknit::engine
