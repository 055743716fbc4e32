#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reknit::engine {

struct Character {
  char32_t code = 0;
  std::uint32_t bytes = 1;
  bool valid = false;

  /// Whether a terminal would act on it rather than show it: control codes and direction marks.
  bool is_control() const;
};

/// `text` is not empty. A byte that begins no UTF-8 sequence is one invalid character.
Character first_character(std::string_view text);
/// False if no character has this code.
bool append_character(std::string& text, char32_t code);

/// One line of valid UTF-8, with stand-ins such as `<U+001B>` for whatever is not visible text.
std::string printable(std::string_view text);
/// How many cells of a terminal printable text takes.
std::size_t display_width(std::string_view text);

/// A string literal, as rules and graphs write it, that stands for `text`.
std::string quote(std::string_view text);
/// What may follow a backslash there, and what that stands for.
inline constexpr std::string_view kEscapeLetters = "\\\"'abfnrtv";
inline constexpr std::string_view kEscapedCharacters = "\\\"'\a\b\f\n\r\t\v";

constexpr bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

}  // namespace reknit::engine
