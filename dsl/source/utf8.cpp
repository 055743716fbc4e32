#include "dsl/source/utf8.h"

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>
#include <utility>

namespace reknit::dsl {
namespace {

/// The least code that needs each number of bytes.
constexpr std::array<char32_t, 5> kLeastCode = {0, 0, 0x80, 0x800, 0x10000};

bool within(char32_t code, std::initializer_list<std::pair<char32_t, char32_t>> ranges) {
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return range.first <= code && code <= range.second; });
}

}  // namespace

bool Character::is_control() const {
  return within(code, {{0, 0x1F},
                       {0x7F, 0x9F},
                       {0x200E, 0x200F},
                       {0x2028, 0x202E},
                       {0x2066, 0x2069},
                       {0xFFFE, 0xFFFF}});
}

int Character::width() const {
  const bool combining = within(
      code,
      {{0x300, 0x36F}, {0x200B, 0x200D}, {0x20D0, 0x20FF}, {0xFE00, 0xFE0F}, {0xFEFF, 0xFEFF}});
  const bool east_asian = within(
      code,
      {{0x1100, 0x115F}, {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3}, {0xF900, 0xFAFF}, {0xFF00, 0xFF60}});
  const bool emoji_or_rare_ideograph = within(code, {{0x1F300, 0x1FAFF}, {0x20000, 0x3FFFD}});
  if (combining) return 0;
  return east_asian || emoji_or_rare_ideograph ? 2 : 1;
}

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::uint32_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1, true};
  const Character invalid{lead, 1, false};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return invalid;

  char32_t code = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (starts_character(byte)) return invalid;
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return code >= kLeastCode[bytes] && is_code_point(code) ? Character{code, bytes, true} : invalid;
}

void append_character(std::string& text, char32_t code) {
  unsigned bytes = 4;
  while (code < kLeastCode[bytes]) --bytes;
  const unsigned marker = bytes == 1 ? 0 : 0xFF00U >> bytes;
  text += static_cast<char>(marker | code >> (6 * --bytes));
  while (bytes > 0) text += static_cast<char>(0x80U | (code >> (6 * --bytes) & 0x3FU));
}

}  // namespace reknit::dsl
