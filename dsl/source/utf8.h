#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reknit::dsl {

struct Character {
  char32_t code = 0;
  std::uint32_t bytes = 1;
  bool valid = false;

  /// Whether a terminal would act on it rather than show it: control codes and direction marks.
  bool is_control() const;
  /// How many cells of a terminal it takes.
  int width() const;
};

/// `text` is not empty. A byte that begins no UTF-8 sequence is one invalid character.
Character first_character(std::string_view text);
void append_character(std::string& text, char32_t code);

constexpr bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

constexpr bool is_code_point(char32_t code) {
  return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF);
}

}  // namespace reknit::dsl
