#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "engine/types/dtype.h"

// How elements are stored and converted. The host and the device compile the same code.

#ifdef __CUDACC__
#define REKNIT_SHARED __host__ __device__ inline
#else
#define REKNIT_SHARED inline
#endif

namespace reknit::engine::eval {

enum class Flag : std::uint8_t {};  // A bool that may be any byte.
enum class Half : std::uint16_t {};
enum class BrainFloat : std::uint16_t {};

/// Calls `visit` with a value of the type that stores a computable dtype.
template <class Visit>
REKNIT_SHARED auto with_storage(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::Bool: return visit(Flag{});
    case DType::UInt8: return visit(std::uint8_t{});
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int16: return visit(std::int16_t{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Float16: return visit(Half{});
    case DType::BFloat16: return visit(BrainFloat{});
    case DType::Float32: return visit(float{});
    case DType::Float64: return visit(double{});
    default: return visit(std::int64_t{});
  }
}

// The half conversions select among results instead of branching, so that loops vectorise.

constexpr std::uint32_t kFloatInfinity = 0x7f800000;

REKNIT_SHARED float from_half(Half half) {
  const auto bits = static_cast<std::uint32_t>(half);
  const std::uint32_t shifted = (bits & 0x7fffU) << 13U;
  // Multiplying moves the exponent's bias and normalises a subnormal.
  const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
  const std::uint32_t magnitude = shifted >= 0x0f800000 ? shifted | kFloatInfinity : finite;
  return std::bit_cast<float>(magnitude | ((bits & 0x8000U) << 16U));
}

REKNIT_SHARED Half to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  // The last place of 0.5 is the smallest half, so the addition does the rounding.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
  const std::uint32_t normal = (magnitude - 0x38000000 + 0xfff + ((bits >> 13U) & 1U)) >> 13U;
  const std::uint32_t finite = magnitude < 0x38800000 ? subnormal : normal;
  const std::uint32_t beyond = magnitude > kFloatInfinity ? 0x7e00 : 0x7c00;
  return static_cast<Half>((magnitude < 0x47800000 ? finite : beyond) | ((bits >> 16U) & 0x8000U));
}

REKNIT_SHARED BrainFloat to_brain_float(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = (bits + 0x7fff + ((bits >> 16U) & 1U)) >> 16U;
  return static_cast<BrainFloat>((bits & 0x7fffffffU) > kFloatInfinity ? 0x7fc0 : rounded);
}

/// C++ leaves the conversion undefined out of range. This is what PyTorch gives on x86.
template <class Integer, class Real>
REKNIT_SHARED Integer truncate(Real value) {
  constexpr Integer kLowest = std::numeric_limits<Integer>::lowest();
  const bool fits = value >= static_cast<Real>(kLowest) && value < -static_cast<Real>(kLowest);
  return fits ? static_cast<Integer>(value) : kLowest;
}

/// `Tensor.to`: halves are reached through float, and integers wrap.
template <class To, class From>
REKNIT_SHARED To convert(From value) {
  if constexpr (std::is_same_v<From, Flag>) {
    return convert<To>(value != Flag{} ? 1 : 0);
  } else if constexpr (std::is_same_v<From, Half>) {
    return convert<To>(from_half(value));
  } else if constexpr (std::is_same_v<From, BrainFloat>) {
    return convert<To>(std::bit_cast<float>(static_cast<std::uint32_t>(value) << 16U));
  } else if constexpr (std::is_same_v<To, Flag>) {
    return static_cast<Flag>(value != 0 ? 1 : 0);
  } else if constexpr (std::is_same_v<To, Half>) {
    return to_half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BrainFloat>) {
    return to_brain_float(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr bool kWide = sizeof(To) == 8 || std::is_unsigned_v<To>;
    return static_cast<To>(truncate<std::conditional_t<kWide, std::int64_t, std::int32_t>>(value));
  } else {
    return static_cast<To>(value);
  }
}

/// The element whose bytes are the low ones of `word`.
template <class Stored>
REKNIT_SHARED Stored from_word(std::int64_t word) {
  if constexpr (std::is_same_v<Stored, double>) {
    return std::bit_cast<double>(word);
  } else if constexpr (std::is_same_v<Stored, float>) {
    return std::bit_cast<float>(static_cast<std::int32_t>(word));
  } else {
    return static_cast<Stored>(word);
  }
}

/// Converts such an element of any dtype.
template <class T>
REKNIT_SHARED T decode(DType dtype, std::int64_t word) {
  return with_storage(dtype,
                      [&](auto stored) { return convert<T>(from_word<decltype(stored)>(word)); });
}

}  // namespace reknit::engine::eval
