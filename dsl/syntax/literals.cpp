#include "dsl/syntax/literals.h"

#include <charconv>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "dsl/syntax/syntax_errors.h"
#include "engine/support/utf8.h"

namespace reknit::dsl {
namespace {

using engine::Datum;

using engine::kEscapedCharacters;
using engine::kEscapeLetters;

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

std::optional<Datum> signed_integer(std::uint64_t magnitude, bool negative) {
  const std::uint64_t most =
      std::uint64_t{std::numeric_limits<std::int64_t>::max()} + (negative ? 1 : 0);
  if (magnitude > most) return std::nullopt;
  return Datum::integer(static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude));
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

std::optional<Datum> constant_named(std::string_view name) {
  if (name.size() < 3) return std::nullopt;  // Most variables, and no constant.
  if (name == "None") return Datum::none();
  if (name == "True" || name == "False") return Datum::boolean(name == "True");
  if (name == "inf") return Datum::real(std::numeric_limits<double>::infinity());
  if (name == "nan") return Datum::real(std::numeric_limits<double>::quiet_NaN());
  if (const auto dtype = engine::dtype_named(name)) return Datum::of(*dtype);
  if (const auto layout = engine::layout_named(name)) return Datum::of(*layout);
  if (const auto format = engine::memory_format_named(name)) return Datum::of(*format);
  return std::nullopt;
}

std::optional<Datum> literal_of(const syntax::Expr& expr) {
  using enum syntax::Expr::Kind;
  if (expr.is(Name)) return constant_named(expr.text);
  if (expr.is(Integer)) return signed_integer(expr.integer, false);
  if (expr.is(Float)) return Datum::real(expr.real);
  if (expr.is(String)) return Datum::string(expr.text);
  if (!expr.is(Unary) || expr.text != "-") return std::nullopt;
  if (expr[0].is(Integer)) return signed_integer(expr[0].integer, true);
  const std::optional<Datum> operand = literal_of(expr[0]);
  if (!operand || !operand->is(Datum::Kind::Float)) return std::nullopt;
  return Datum::real(-operand->as_float());
}

}  // namespace reknit::dsl
