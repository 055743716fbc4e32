#include "engine/io/text/literals.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "dsl/syntax/literals.h"
#include "engine/support/spelling.h"
#include "engine/support/utf8.h"
#include "engine/types/unsigned_scalar.h"

namespace reknit::engine::text {
namespace {

constexpr const char* kTooLarge = "this integer does not fit in int64";

const Expr& only_argument(const Expr& call) {
  if (call.children.size() != 2) {
    throw Mistake(call.span, fmt::format("`{}` takes one string", call[0].text));
  }
  return call[1];
}

Datum literal_of_kind(const Expr& expr, Datum::Kind kind, std::string_view expected) {
  const std::optional<Datum> literal = read_literal(expr);
  if (!literal || !literal->is(kind))
    throw Mistake(expr.span, fmt::format("expected {}", expected));
  return *literal;
}

}  // namespace

std::optional<Datum> read_literal(const Expr& expr) {
  if (const std::optional<Datum> literal = dsl::literal_of(expr)) return literal;
  if (expr.is(Expr::Kind::Integer) && spells_unsigned_scalar(expr.text))
    return Datum::opaque(expr.text);
  const Expr& digits = expr.is(Expr::Kind::Unary) && expr.text == "-" ? expr[0] : expr;
  if (digits.is(Expr::Kind::Integer)) throw Mistake(digits.span, kTooLarge);
  if (calls(expr, "device")) return Datum::of(read_device(only_argument(expr)));
  if (calls(expr, "opaque")) return Datum::opaque(read_string(only_argument(expr)));
  return std::nullopt;
}

std::string print_literal(const Datum& literal) {
  if (literal.is(Datum::Kind::String)) return quote(literal.text());
  if (is_unsigned_scalar(literal)) return std::string(literal.text());
  if (literal.is(Datum::Kind::Opaque)) return fmt::format("opaque({})", quote(literal.text()));
  if (literal.is(Datum::Kind::Float) && std::isnan(literal.as_float())) {
    return std::signbit(literal.as_float()) ? "-nan" : "nan";
  }
  return to_string(literal);
}

std::int64_t read_integer(const Expr& expr) {
  if (expr.is(Expr::Kind::Integer) && !dsl::literal_of(expr)) throw Mistake(expr.span, kTooLarge);
  return literal_of_kind(expr, Datum::Kind::Int, "an integer").as_int();
}

bool read_boolean(const Expr& expr) {
  return literal_of_kind(expr, Datum::Kind::Bool, "`True` or `False`").as_bool();
}

const std::string& read_string(const Expr& expr) {
  if (!expr.is(Expr::Kind::String)) throw Mistake(expr.span, "expected a string");
  return expr.text;
}

Device read_device(const Expr& expr) {
  const std::optional<Device> device = Device::of_any_backend(read_string(expr));
  if (!device) throw Mistake(expr.span, R"(expected a device, such as "cpu" or "cuda:0")");
  return *device;
}

void place_options(const Expr& call, std::span<const std::string_view> names,
                   std::span<const Expr*> options) {
  std::size_t next = 0;
  for (const Expr& argument : arguments_of(call)) {
    const bool named = argument.is(Expr::Kind::Keyword);
    const std::size_t position =
        named ? std::ranges::find(names, argument.text) - names.begin() : next++;
    if (position == names.size()) {
      throw Mistake(argument.span, named ? fmt::format("there is no option `{}`{}", argument.text,
                                                       did_you_mean(argument.text, names))
                                         : "there are too many arguments");
    }
    if (options[position] != nullptr) {
      throw Mistake(argument.span, fmt::format("`{}` is given twice", names[position]));
    }
    options[position] = named ? &argument[0] : &argument;
  }
}

}  // namespace reknit::engine::text
