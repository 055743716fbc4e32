#include <cmath>

#include "engine/types/element.h"
#include "reknit/error.h"
#include "tests/unit/eval/text_region.h"

namespace reknit::engine {
namespace {

TEST_CASE("elements are indexed in row-major order whatever the strides") {
  Tensor tensor = Tensor::zeros(DType::Int16, {2, 3}, {1, 2}, 1);
  for (int i = 0; i < 6; ++i) tensor.set(i, Datum::integer(i + 1));
  CHECK(spelled(tensor) == "[1, 2, 3, 4, 5, 6]");
  CHECK(spelled(Tensor(tensor.blob(), DType::Int16, {7}, {1})) == "[0, 1, 4, 2, 5, 3, 6]");
}

TEST_CASE("setting an element converts it") {
  const auto stored = [](DType dtype, Datum number) {
    Tensor tensor = Tensor::zeros(dtype, {});
    tensor.set(0, number);
    return to_string(tensor.get(0));
  };
  CHECK(stored(DType::Int64, Datum::integer(9007199254740993)) == "9007199254740993");
  CHECK(stored(DType::UInt8, Datum::integer(-1)) == "255");
  CHECK(stored(DType::Bool, Datum::real(0.5)) == "True");
  CHECK(stored(DType::BFloat16, Datum::integer(257)) == "256.0");
  CHECK(stored(DType::Float16, Datum::real(-1e-9)) == "-0.0");
}

TEST_CASE("a tensor must lie within its storage") {
  const auto blob = Tensor::zeros(DType::Float32, {6}).blob();
  CHECK_NOTHROW(Tensor(blob, DType::Float32, {0, 9}, {9, 1}, 100));
  CHECK_THROWS_AS(Tensor(blob, DType::Float32, {2, 3}, {3, 1}, 1), Error);
  CHECK_THROWS_AS(Tensor(blob, DType::Float32, {2}, {-1}, 1), Error);
  CHECK_THROWS_AS(Tensor(blob, DType::Float32, {INT64_MAX}, {4}), Error);
  CHECK_THROWS_AS(Tensor(blob, DType::Complex64, {1}, {1}), Error);
  CHECK_THROWS_AS(Tensor(nullptr, DType::Float32, {}, {}), Error);
}

TEST_CASE("every half survives a round trip, and ties between neighbours go to the even one") {
  using eval::Half;
  int wrong = 0;
  for (unsigned bits = 0; bits < 0x7c00; ++bits) {
    const auto half = static_cast<Half>(bits);
    const auto next = static_cast<Half>(bits + 1);
    const float value = eval::from_half(half);
    const float tie = bits == 0x7bff ? 65520 : (value + eval::from_half(next)) / 2;
    const int exponent = std::max(static_cast<int>(bits >> 10U), 1) - 25;
    const bool is_right =
        value == std::ldexp((bits & 0x3ffU) + (bits < 0x400 ? 0 : 0x400), exponent) &&
        eval::to_half(-value) == static_cast<Half>(bits | 0x8000U) &&
        eval::to_half(std::nextafter(tie, 0.0F)) == half &&
        eval::to_half(tie) == (bits % 2 == 0 ? half : next) &&
        eval::to_half(std::nextafter(tie, 1e9F)) == next;
    wrong += is_right ? 0 : 1;
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace reknit::engine
