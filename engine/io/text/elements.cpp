#include "engine/io/text/elements.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "engine/types/element.h"

namespace reknit::engine::text {
namespace {

static_assert(std::endian::native == std::endian::little);

Element rounded_to(DType dtype, double value) {
  const auto single = static_cast<float>(value);
  switch (dtype) {
    case DType::Float16: return static_cast<Element>(eval::to_half(single));
    case DType::BFloat16: return static_cast<Element>(eval::to_brain_float(single));
    case DType::Float32: return std::bit_cast<std::uint32_t>(single);
    default: return std::bit_cast<Element>(value);
  }
}

double real_value(DType dtype, Element element) {
  return eval::decode<double>(dtype, static_cast<std::int64_t>(element));
}

std::int64_t integer_value(DType dtype, Element element) {
  if (dtype == DType::Bool) return (element & 0xFFU) != 0 ? 1 : 0;
  if (dtype == DType::UInt8) return static_cast<std::uint8_t>(element);
  const int unused = 64 - (8 * element_size(dtype));
  return static_cast<std::int64_t>(element << unused) >> unused;
}

double with_digits(double value, int digits) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.data(), text.data() + text.size(), value,
                                  std::chars_format::general, digits)
                        .ptr;
  std::from_chars(text.data(), end, value);
  return value;
}

}  // namespace

std::optional<Element> element_for(DType dtype, const Datum& number) {
  if (category(dtype) == Category::Floating) return rounded_to(dtype, number.to_double());
  if (number.is(Datum::Kind::Float)) return std::nullopt;
  const std::int64_t value =
      number.is(Datum::Kind::Int) ? number.as_int() : static_cast<std::int64_t>(number.as_bool());
  const auto element = static_cast<Element>(value);
  return integer_value(dtype, element) == value ? std::optional(element) : std::nullopt;
}

Datum shortest_number(DType dtype, Element element) {
  if (dtype == DType::Bool) return Datum::boolean(integer_value(dtype, element) != 0);
  if (category(dtype) == Category::Integer) return Datum::integer(integer_value(dtype, element));
  const double exact = real_value(dtype, element);
  if (std::isnan(exact))
    return Datum::real(std::copysign(std::numeric_limits<double>::quiet_NaN(), exact));
  for (int digits = 1;
       dtype != DType::Float64 && digits <= std::numeric_limits<float>::max_digits10; ++digits) {
    const double shorter = with_digits(exact, digits);
    if (rounded_to(dtype, shorter) == element) return Datum::real(shorter);
  }
  return Datum::real(exact);
}

}  // namespace reknit::engine::text
