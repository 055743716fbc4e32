#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "engine/symbolic/expression.h"

namespace reknit::engine {
namespace symbolic {
namespace {

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (!text.empty()) text += separator;
    text += part;
  }
  return text;
}

/// Operands that commute are sorted by their text, so the order of interning does not show.
std::string spell_call(Size size, std::string (*spell)(Size)) {
  const Term term = decompose(size);
  std::vector<std::string> operands(term.operands.size());
  std::ranges::transform(term.operands, operands.begin(), spell);
  const Expression::Kind kind = size.expression().kind;
  if (kind == Expression::Kind::Polynomial || kind == Expression::Kind::Min ||
      kind == Expression::Kind::Max) {
    std::ranges::sort(operands);
  }
  return fmt::format("{}({})", term.text, joined(operands, ", "));
}

/// With the assumptions that PyTorch gives it, since sympy tells symbols apart by them.
std::string symbol_srepr(const Expression& symbol) {
  if (!symbol.integer) return fmt::format("Symbol('{}')", symbol.text);
  const bool positive = !symbol.from_data && symbol.symbol->min.value_or(-1) >= 0;
  return fmt::format("Symbol('{}', {}integer=True)", symbol.text,
                     positive ? "positive=True, " : "");
}

std::string infix_operand(Size size) {
  using enum Expression::Kind;
  if (size.is_static()) return to_string(size);
  const Expression::Kind kind = size.expression().kind;
  const bool is_infix = kind == Polynomial || kind == FloorDiv || kind == Mod;
  return is_infix ? fmt::format("({})", to_string(size)) : to_string(size);
}

/// Without its sign. A lone quotient needs no brackets, unless a unary minus comes before it.
std::string infix_monomial(const Monomial& term) {
  if (term.coefficient == 1 && term.factors.size() == 1) return to_string(Size(*term.factors[0]));
  std::vector<std::string> factors;
  factors.reserve(term.factors.size() + 1);
  for (const Atom atom : term.factors) factors.push_back(infix_operand(Size(*atom)));
  std::ranges::sort(factors);
  if (const std::int64_t magnitude = std::abs(term.coefficient);
      magnitude != 1 || factors.empty()) {
    factors.insert(factors.begin(), std::to_string(magnitude));
  }
  return joined(factors, "*");
}

std::string infix_polynomial(const Polynomial& polynomial) {
  std::vector<std::tuple<bool, std::ptrdiff_t, std::string>> terms;
  for (const Monomial& term : polynomial.terms()) {
    terms.emplace_back(term.coefficient < 0, -std::ssize(term.factors), infix_monomial(term));
  }
  std::ranges::sort(terms);
  std::string text;
  for (const auto& [negative, order, magnitude] : terms) {
    if (!text.empty()) {
      text += negative ? " - " : " + ";
    } else if (negative) {
      text += '-';
    }
    text += magnitude;
  }
  return text;
}

}  // namespace
}  // namespace symbolic

std::string to_srepr(Size size) {
  if (size.is_static()) return fmt::format("Integer({})", size.value());
  const Expression& expression = size.expression();
  if (!expression.spelling.empty()) return expression.spelling;
  switch (expression.kind) {
    case Expression::Kind::Symbol: return symbolic::symbol_srepr(expression);
    case Expression::Kind::Verbatim: return expression.text;
    default: return symbolic::spell_call(size, to_srepr);
  }
}

std::string to_string(Size size) {
  if (size.is_static()) return std::to_string(size.value());
  const Expression& expression = size.expression();
  switch (expression.kind) {
    case Expression::Kind::Symbol:
      return expression.integer || symbolic::names_float(expression.text) ? expression.text
                                                                          : to_srepr(size);
    case Expression::Kind::Verbatim: return expression.text;
    case Expression::Kind::Polynomial: return symbolic::infix_polynomial(expression.polynomial);
    case Expression::Kind::FloorDiv:
    case Expression::Kind::Mod:
      return fmt::format("{} {} {}", symbolic::infix_operand(expression.operands[0]),
                         expression.kind == Expression::Kind::Mod ? "%" : "//",
                         symbolic::infix_operand(expression.operands[1]));
    default: return symbolic::spell_call(size, to_string);
  }
}

}  // namespace reknit::engine
