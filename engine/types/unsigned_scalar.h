#pragma once

#include <charconv>
#include <cstdint>
#include <limits>
#include <string_view>

#include "engine/types/datum.h"

// PyTorch takes integer scalars up to 2**64 - 1. One beyond int64 is an opaque datum that holds its
// decimal digits, so that nothing computes with it, or takes it for the negative number of its
// bits.

namespace reknit::engine {

inline bool spells_unsigned_scalar(std::string_view digits) {
  std::uint64_t value = 0;
  return std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end() &&
         !digits.starts_with('0') &&
         value > std::uint64_t{std::numeric_limits<std::int64_t>::max()};
}

inline bool is_unsigned_scalar(const Datum& datum) {
  return datum.is(Datum::Kind::Opaque) && spells_unsigned_scalar(datum.text());
}

}  // namespace reknit::engine
