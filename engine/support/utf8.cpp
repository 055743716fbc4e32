#include "engine/support/utf8.h"

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <utility>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

namespace reknit::engine {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

bool within(char32_t code, std::initializer_list<std::pair<char32_t, char32_t>> ranges) {
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return range.first <= code && code <= range.second; });
}

int cells_of(char32_t code) {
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

}  // namespace

bool Character::is_control() const {
  return within(code, {{0, 0x1F},
                       {0x7F, 0x9F},
                       {0x200E, 0x200F},
                       {0x2028, 0x202E},
                       {0x2066, 0x2069},
                       {0xFFFE, 0xFFFF}});
}

Character first_character(std::string_view text) {
  const auto* end = text.begin();
  const char32_t code = Utf8::decode(end, text.end());
  if (!boost::locale::utf::is_valid_codepoint(code)) return {static_cast<unsigned char>(text[0])};
  return {code, static_cast<std::uint32_t>(end - text.begin()), true};
}

bool append_character(std::string& text, char32_t code) {
  if (!boost::locale::utf::is_valid_codepoint(code)) return false;
  Utf8::encode(code, std::back_inserter(text));
  return true;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (Character next; !text.empty(); text.remove_prefix(next.bytes)) {
    next = first_character(text);
    const auto code = static_cast<std::uint32_t>(next.code);
    if (next.valid && !next.is_control()) {
      shown += text.substr(0, next.bytes);
    } else if (code == '\t') {
      shown += "    ";
    } else {
      shown += next.valid ? fmt::format("<U+{:04X}>", code) : fmt::format("<{:02X}>", code);
    }
  }
  return shown;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (const auto* at = text.begin(); at != text.end();) width += cells_of(Utf8::decode_valid(at));
  return width;
}

std::string quote(std::string_view text) {
  const bool single =
      text.find('"') != std::string_view::npos && text.find('\'') == std::string_view::npos;
  const char mark = single ? '\'' : '"';
  std::string literal(1, mark);
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.valid && !character.is_control() && text[0] != mark && text[0] != '\\') {
      literal += text.substr(0, character.bytes);
    } else if (const std::size_t known = kEscapedCharacters.find(text[0]);
               known != std::string_view::npos) {
      literal += {'\\', kEscapeLetters[known]};
    } else {
      literal += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(character.code));
    }
    text.remove_prefix(character.bytes);
  }
  return literal + mark;
}

}  // namespace reknit::engine
