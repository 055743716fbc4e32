#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "engine/support/flat_hash.h"

namespace reknit::engine::pt2 {

/// An archive has several names for each node, and `std::hash` takes twice as long over one.
struct TextHash {
  std::size_t operator()(std::string_view text) const {
    const std::size_t size = text.size();
    std::uint64_t hash = size << 32U;
    if (size >= 8) {
      std::size_t at = 0;
      for (; at + 16 < size; at += 16)
        hash = fold(hash ^ load<std::uint64_t>(text, at), load<std::uint64_t>(text, at + 8));
      return fold(hash ^ load<std::uint64_t>(text, std::min(at, size - 8)),
                  load<std::uint64_t>(text, size - 8));
    }
    if (size >= 4)
      return fold(hash ^ load<std::uint32_t>(text, 0), load<std::uint32_t>(text, size - 4));
    for (const char c : text) hash = fold(hash, static_cast<unsigned char>(c));
    return hash;
  }

 private:
  /// The two halves of a full product, as in wyhash. The constants keep the factors from zero.
  static std::uint64_t fold(std::uint64_t a, std::uint64_t b) {
    const __uint128_t product =
        __uint128_t{a ^ 0xA0761D6478BD642FULL} * (b ^ 0xE7037ED1A0B428DBULL);
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  }
  template <class Word>
  static Word load(std::string_view text, std::size_t at) {
    Word word = 0;
    std::memcpy(&word, &text[at], sizeof(Word));
    return word;
  }
};

// The text must outlive the table.

using TextSet = FlatSet<std::string_view, TextHash>;

template <class T>
using TextMap = FlatMap<std::string_view, T, TextHash>;

}  // namespace reknit::engine::pt2
