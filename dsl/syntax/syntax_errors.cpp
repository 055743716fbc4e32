#include "dsl/syntax/syntax_errors.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "dsl/syntax/parser.h"
#include "engine/support/spelling.h"
#include "engine/support/utf8.h"
#include "engine/support/words.h"

namespace reknit::dsl {
namespace {

/// Python that the language lacks.
struct Lack {
  std::string_view tokens;   // Each between spaces.
  std::string_view message;  // `{}` stands for the token.
};

constexpr std::array kLacksAnywhere = {
    Lack{" lambda ", "the language has no `lambda`; write a `def` at the top level"},
    Lack{" { ", "the language has no dicts or sets; use a list"},
    Lack{" += -= *= /= //= %= **= |= &= ^= @= <<= >>= ",
         "the language has no `{}`; assign the result to a new name"},
    Lack{" && ", "the language has no `&&` operator; write `and`"},
    Lack{" || ", "the language has no `||` operator; write `or`"},
    Lack{" ~ ! ", "the language has no `{}` operator; write `not`, or call `bitwise_not`"},
    Lack{" ^ ", "the language has no `^` operator; call `bitwise_xor`"},
    Lack{" @ ", "the language has no `@` operator; call `matmul`"},
    Lack{" ** ", "the language has no `**` unpacking; name each argument"},
    Lack{" + ", "the language has no unary `+`"},
    Lack{" ; ", "the language has no `;`; write one statement a line"},
    Lack{" -> ", "the language has no return annotations; result types are inferred"},
    Lack{" as ", "the language has no `as`"},
    Lack{" yield await async ", "the language has no `{}`"},
};

constexpr std::array kLacksAtLineStart = {
    Lack{" if elif else ",
         "the language has no `{}` statement; write `a if condition else b`, or a condition under "
         "`where:`"},
    Lack{" for while ", "the language has no `{}` statement; use a comprehension"},
    Lack{" from ",
         "the language has no `from ... import`; `import name` brings in a file's definitions"},
    Lack{" class with try except finally raise pass break continue global nonlocal ",
         "the language has no `{}` statement"},
    Lack{" def import ", "`{}` belongs at the top level, without indentation"},
};

constexpr std::array kLacksAfterExpression = {
    Lack{" for ",
         "a comprehension has one `for`, and needs brackets unless it is a call's only argument"},
    Lack{" = ", "`=` cannot stand here; a statement assigns once, and `==` compares"},
};

std::string_view first_token(std::string_view text) {
  constexpr std::array<std::string_view, 25> kLongOperators = {
      "<<=", ">>=", "**=", "//=", "...", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=",
      "@=",  "==",  "!=",  "<=",  ">=",  ":=", "**", "&&", "||", "<<", ">>", "->"};
  if (engine::is_word_character(text.front())) {
    return text.substr(0, std::ranges::find_if_not(text, engine::is_word_character) - text.begin());
  }
  for (const std::string_view spelling : kLongOperators) {
    if (text.starts_with(spelling)) return spelling;
  }
  return text.substr(0, engine::first_character(text).bytes);
}

std::string lack_of(std::span<const Lack> lacks, std::string_view token) {
  const std::string spaced = fmt::format(" {} ", token);
  for (const Lack& lack : lacks) {
    if (lack.tokens.find(spaced) == std::string_view::npos) continue;
    return fmt::format(fmt::runtime(lack.message), token);
  }
  return {};
}

std::string after_string_prefix(std::string_view previous) {
  if (previous.ends_with('"') || previous.ends_with('\'')) {
    return "the language does not join adjacent strings";
  }
  if (previous == "f" || previous == "F") return "the language has no f-strings";
  if (previous == "r" || previous == "b") return "the language has no raw or byte strings";
  return {};
}

std::string explain(std::string_view previous, std::string_view token, std::string_view expected) {
  const bool starts_line = previous.empty() || previous == ":";
  const bool is_quote = token == "\"" || token == "'";
  std::string message = is_quote ? after_string_prefix(previous) : lack_of(kLacksAnywhere, token);
  if (message.empty() && starts_line) message = lack_of(kLacksAtLineStart, token);
  if (message.empty() && expected != "a name") message = lack_of(kLacksAfterExpression, token);
  if (!message.empty()) return message;

  if (is_quote) return fmt::format("expected {}, found a string", expected);
  message = fmt::format("expected {}, found `{}`", expected, token);
  if (const char32_t code = engine::first_character(token).code; code > 0x7F) {
    return fmt::format("{} (U+{:04X}); only comments and strings may go beyond ASCII", message,
                       static_cast<std::uint32_t>(code));
  }
  if (is_reserved(token)) return message + ", which is a reserved word";
  if (!expected.starts_with("a declaration")) return message;
  constexpr std::array<std::string_view, 10> kKeywords = {
      "rule", "pattern", "def", "extern", "option", "ops", "op", "import", "graph", "symbol"};
  return message + engine::did_you_mean(token, kKeywords);
}

}  // namespace

SyntaxError unexpected(const Source& source, Span previous, Span rest, std::string_view expected) {
  if (rest.begin == rest.end) {
    return {rest, fmt::format("expected {} before the end of the line", expected)};
  }
  const std::string_view token = first_token(source.text(rest));
  return {{rest.begin, rest.begin + static_cast<std::uint32_t>(token.size())},
          explain(source.text(previous), token, expected)};
}

SyntaxError too_deep(Span span) {
  return {span, fmt::format("this expression is more than {} levels deep; give a part of it a name",
                            kMaxNesting)};
}

}  // namespace reknit::dsl
