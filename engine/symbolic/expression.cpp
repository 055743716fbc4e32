#include "engine/symbolic/expression.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "engine/support/hash.h"
#include "engine/support/words.h"
#include "engine/symbolic/prover.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace symbolic {
namespace {

constexpr std::size_t kMaxDepth = 128;
constexpr std::size_t kMaxWeight = 20'000;

bool is_numbered(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) && name.size() > prefix.size() &&
         name.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
}

bool gives_integer(std::string_view function, std::span<const Size> operands) {
  static constexpr auto kFromAnything =
      std::to_array<std::string_view>({"TruncToInt", "FloorToInt", "CeilToInt", "RoundToInt",
                                       "floor", "ceiling", "IsNonOverlappingAndDenseIndicator"});
  static constexpr auto kFromIntegers = std::to_array<std::string_view>(
      {"Add", "Mul", "Abs", "FloorDiv", "CleanDiv", "CeilDiv", "Mod", "PythonMod", "PowByNatural",
       "LShift", "RShift", "ModularIndexing", "Piecewise", "BitwiseFn_bitwise_and",
       "BitwiseFn_bitwise_or", "BitwiseFn_bitwise_xor"});
  if (operands.empty()) return false;
  if (function == "ExprCondPair" || function == kUnsure) return is_integer(operands.front());
  if (function == "Where") return std::ranges::all_of(operands.subspan(1), is_integer);
  return std::ranges::count(kFromAnything, function) != 0 ||
         (std::ranges::count(kFromIntegers, function) != 0 &&
          std::ranges::all_of(operands, is_integer));
}

void inherit(Expression& whole, const Expression& part) {
  whole.depth = std::max(whole.depth, part.depth + 1);
  whole.weight += part.weight;
  whole.from_data |= part.from_data;
  whole.unsure |= part.unsure;
}

}  // namespace

bool names_input_size(std::string_view name) { return is_numbered(name, "s"); }
bool names_float(std::string_view name) {
  return is_numbered(name, "zuf") || is_numbered(name, "zf");
}

}  // namespace symbolic

std::size_t Symbols::Table::Hash::operator()(const Expression* expression) const {
  std::uint64_t hash = std::hash<std::string>()(expression->text);
  for (const Size operand : expression->operands) hash = mix(hash, operand.hash());
  for (const symbolic::Monomial& term : expression->polynomial.terms()) {
    hash = mix(hash, static_cast<std::uint64_t>(term.coefficient));
    for (const symbolic::Atom atom : term.factors) hash = mix(hash, atom->id);
  }
  return hash;
}

bool Symbols::Table::Same::operator()(const Expression* a, const Expression* b) const {
  return a->kind == b->kind && a->text == b->text && a->operands == b->operands &&
         a->polynomial == b->polynomial;
}

Size Symbols::Table::intern(Expression expression) {
  using symbolic::Trust;
  if (const auto known = index.find(&expression); known != index.end()) return Size(**known);

  expression.weight += expression.operands.size() + (expression.text.size() / 16);
  for (const Size operand : expression.operands) {
    if (!operand.is_static()) symbolic::inherit(expression, operand.expression());
  }
  for (const symbolic::Monomial& term : expression.polynomial.terms()) {
    for (const symbolic::Atom atom : term.factors) symbolic::inherit(expression, *atom);
  }
  if (expression.depth > symbolic::kMaxDepth || expression.weight > symbolic::kMaxWeight) {
    throw SizeError("a size is too complex");
  }
  expression.table = this;
  expression.id = expressions.size();
  expression.bounds = {derive_bounds(expression, Trust::Inputs),
                       derive_bounds(expression, Trust::InputsAndAsserts),
                       derive_bounds(expression, Trust::Records)};
  const Expression& stored = expressions.emplace_back(std::move(expression));
  index.insert(&stored);
  return Size(stored);
}

Size Symbols::Table::intern(symbolic::Polynomial polynomial) {
  if (polynomial.is_constant()) return polynomial.constant_term();
  const symbolic::Monomial& first = polynomial.terms().front();
  if (polynomial.terms().size() == 1 && first.coefficient == 1 && first.factors.size() == 1) {
    return Size(*first.factors.front());
  }
  return intern({.kind = Expression::Kind::Polynomial, .polynomial = std::move(polynomial)});
}

Size Symbols::Table::declare(Symbol symbol, bool integer) {
  if (!is_identifier(symbol.name)) {
    throw Error(fmt::format("`{}` is not a name for a symbol", symbol.name));
  }
  if (by_name.contains(symbol.name)) {
    throw Error(fmt::format("the symbol `{}` is declared twice", symbol.name));
  }
  if (symbol.min && symbol.max && *symbol.min > *symbol.max) {
    throw Error(fmt::format("the range of the symbol `{}` is empty", symbol.name));
  }
  const Symbol& stored = symbols.emplace_back(std::move(symbol));
  const Size size = intern({.kind = Expression::Kind::Symbol,
                            .text = stored.name,
                            .integer = integer,
                            .from_data = stored.from_data,
                            .symbol = &stored});
  by_name.emplace(stored.name, size);
  return size;
}

Size Symbols::Table::opaque(std::string_view function, std::span<const Size> operands) {
  if (!is_identifier(function)) {
    throw Error(fmt::format("`{}` is not a name for a function", function));
  }
  return intern({.kind = Expression::Kind::Opaque,
                 .text = std::string(function),
                 .operands = {operands.begin(), operands.end()},
                 .integer = symbolic::gives_integer(function, operands),
                 .unsure = function == symbolic::kUnsure});
}

Size Symbols::Table::verbatim(std::string srepr, bool integer) {
  return intern({.kind = Expression::Kind::Verbatim, .text = std::move(srepr), .integer = integer});
}

}  // namespace reknit::engine
