#include "dsl/syntax/literals.h"

#include <charconv>
#include <utility>

#include <fmt/core.h>

#include "dsl/syntax/syntax_errors.h"
#include "engine/support/utf8.h"

namespace reknit::dsl {
namespace {

constexpr std::string_view kEscapeLetters = "\\\"'abfnrtv";
constexpr std::string_view kEscapedCharacters = "\\\"'\a\b\f\n\r\t\v";

/// Appends what the escape at the start of `text` stands for, and returns the escape's length.
std::size_t unescape(std::string_view text, std::uint32_t offset, std::string& decoded) {
  if (const std::size_t known = kEscapeLetters.find(text[1]); known != std::string_view::npos) {
    decoded += kEscapedCharacters[known];
    return 2;
  }
  const std::size_t form = std::string_view("xuU").find(text[1]);
  if (form == std::string_view::npos) {
    throw SyntaxError({offset, offset + 1}, R"(unknown escape; a backslash is written `\\`)");
  }
  const std::size_t count = std::size_t{2} << form;
  const std::string_view digits = text.substr(2, count);
  std::uint32_t code = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
  if (std::cmp_not_equal(end - digits.data(), count) || !engine::append_character(decoded, code)) {
    throw SyntaxError(
        {offset, offset + 2},
        fmt::format("this escape needs a character's code in {} hexadecimal digits", count));
  }
  return 2 + count;
}

}  // namespace

void decode_number(syntax::Expr& number) {
  std::string& digits = number.text;
  const bool dangling = digits.ends_with('_') || digits.find("__") != std::string::npos;
  std::erase(digits, '_');
  const char* end = digits.data() + digits.size();
  std::from_chars_result result = std::from_chars(digits.data(), end, number.integer);
  if (result.ptr != end) {
    number.kind = syntax::Expr::Kind::Float;
    number.integer = 0;
    result = std::from_chars(digits.data(), end, number.real);
  }
  if (result.ptr != end || dangling) {
    throw SyntaxError(number.span,
                      "malformed number; the language has only decimal integers and floats");
  }
  if (result.ec != std::errc())
    throw SyntaxError(number.span, "this number does not fit in 64 bits");
  if (digits.front() == '0' && number.integer != 0) {
    throw SyntaxError(number.span, "an integer cannot begin with a zero");
  }
}

void decode_string(syntax::Expr& string) {
  const std::string_view written = std::string_view(string.text).substr(1, string.text.size() - 2);
  std::string decoded;
  for (std::uint32_t at = 0; at < written.size();) {
    if (written[at] == '\\') {
      at += unescape(written.substr(at), string.span.begin + 1 + at, decoded);
    } else {
      decoded += written[at++];
    }
  }
  string.text = std::move(decoded);
}

std::string quote(std::string_view text) {
  const bool single =
      text.find('"') != std::string_view::npos && text.find('\'') == std::string_view::npos;
  const char mark = single ? '\'' : '"';
  std::string literal(1, mark);
  while (!text.empty()) {
    const engine::Character character = engine::first_character(text);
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

}  // namespace reknit::dsl
