#include "engine/symbolic/symbols.h"

#include <algorithm>
#include <numeric>

#include "engine/symbolic/prover.h"

namespace reknit::engine {
namespace symbolic {
namespace {

using Binary = Size (*)(Size, Size);

/// The operation that folds the operands of an integer function into its value.
Binary folding_of(std::string_view function, std::size_t arity) {
  if (function == "Add") return [](Size a, Size b) { return a + b; };
  if (function == "Mul") return [](Size a, Size b) { return a * b; };
  if (function == "Min") return minimum;
  if (function == "Max") return maximum;
  if (arity == 1 && function == "Identity") return minimum;
  if (arity != 2) return nullptr;
  if (function == "FloorDiv" || function == "CleanDiv") return floor_divide;
  if (function == "Mod" || function == "PythonMod") return modulo;
  return nullptr;
}

std::optional<Size> simplify_call(std::string_view function, std::span<const Size> operands) {
  constexpr std::int64_t kMaxExponent = 64;
  if (operands.empty() || !std::ranges::all_of(operands, is_integer)) return std::nullopt;
  if (const Binary fold = folding_of(function, operands.size())) {
    return std::accumulate(operands.begin() + 1, operands.end(), operands.front(), fold);
  }
  if ((function != "Pow" && function != "PowByNatural") || operands.size() != 2)
    return std::nullopt;
  const Size exponent = operands[1];
  if (!exponent.is_static() || exponent.value() < 0 || exponent.value() > kMaxExponent) {
    return std::nullopt;
  }
  Size power = 1;
  for (std::int64_t i = 0; i < exponent.value(); ++i) power *= operands[0];
  return power;
}

/// The polynomial's value, where `value_of` gives that of each atom.
template <class ValueOf>
std::optional<Size> evaluate_terms(const Polynomial& polynomial, const ValueOf& value_of) {
  Size sum = 0;
  for (const Monomial& term : polynomial.terms()) {
    Size product = term.coefficient;
    for (const Atom atom : term.factors) {
      const std::optional<Size> factor = value_of(Size(*atom));
      if (!factor) return std::nullopt;
      product *= *factor;
    }
    sum += product;
  }
  return sum;
}

std::optional<Size> example_value(Size size) {
  if (size.is_static()) return size;
  const Expression& expression = size.expression();
  if (!expression.integer) return std::nullopt;
  if (expression.symbol != nullptr) return expression.symbol->hint;
  if (expression.kind == Expression::Kind::Polynomial) {
    return evaluate_terms(expression.polynomial, example_value);
  }
  std::vector<Size> values;
  for (const Size operand : expression.operands) {
    const std::optional<Size> value = example_value(operand);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return simplify_call(expression.text, values);
}

Truth decide_relation(std::string_view relation, Size a, Size b) {
  if (relation == "Equality") return decide_equal(a, b, Trust::Inputs);
  if (relation == "Unequality") return !decide_equal(a, b, Trust::Inputs);
  if (relation == "LessThan") return decide_at_most(a, b, Trust::Inputs);
  if (relation == "GreaterThan") return decide_at_most(b, a, Trust::Inputs);
  if (relation == "StrictLessThan") return !decide_at_most(b, a, Trust::Inputs);
  if (relation == "StrictGreaterThan") return !decide_at_most(a, b, Trust::Inputs);
  return Truth::Unknown;
}

/// What follows from a tensor's having an element.
class NonEmpty {
 public:
  explicit NonEmpty(std::span<const Size> sizes) : sizes_(sizes) {
    for (const Size size : sizes) {
      if (size.is_static() || !is_integer(size)) continue;
      const Polynomial polynomial = size;
      const auto terms = polynomial.terms();
      if (terms.size() != 1) continue;
      for (const Atom atom : terms.front().factors) {
        if (size == Size(*atom) || proves_at_most(0, Size(*atom), Trust::InputsAndAsserts)) {
          positive_.emplace_back(*atom);
        }
      }
    }
  }

  /// Spells every atom that is known to be positive as Max(1, atom), whose bounds say so.
  Size strengthen(Size size) const {
    if (size.is_static() || !is_integer(size)) return size;
    return evaluate_terms(size, [&](Size atom) { return strengthen_atom(atom); }).value_or(size);
  }

 private:
  Size strengthen_atom(Size atom) const {
    const Expression& expression = atom.expression();
    if (expression.kind == Expression::Kind::Max && expression.operands.size() == 2 &&
        (expression.operands[0] == 0 || expression.operands[0] == 1)) {
      const Size inner = strengthen(expression.operands[1]);
      if (std::ranges::count(sizes_, expression.operands[1]) != 0 ||
          proves_at_most(expression.operands[0], inner, Trust::InputsAndAsserts)) {
        return inner;
      }
    }
    return std::ranges::count(positive_, atom) != 0 ? maximum(1, atom) : atom;
  }

  std::span<const Size> sizes_;
  std::vector<Size> positive_;
};

}  // namespace
}  // namespace symbolic

Symbols::Symbols() : table_(std::make_unique<Table>()) {}
Symbols::~Symbols() = default;

Size Symbols::declare(Symbol symbol) {
  const bool integer = !symbolic::names_float(symbol.name);
  return table_->declare(std::move(symbol), integer);
}

std::optional<Size> Symbols::find(std::string_view name) const {
  const auto found = table_->by_name.find(name);
  return found == table_->by_name.end() ? std::nullopt : std::optional(found->second);
}

std::vector<const Symbol*> Symbols::declared() const {
  std::vector<const Symbol*> all;
  all.reserve(table_->symbols.size());
  for (const Symbol& symbol : table_->symbols) all.push_back(&symbol);
  return all;
}

Size Symbols::apply(std::string_view function, std::span<const Size> operands) {
  try {
    if (const std::optional<Size> value = symbolic::simplify_call(function, operands))
      return *value;
  } catch (const SizeError&) {
    // It has no normal form, but it can still be carried along.
    return table_->opaque(function, operands);
  }
  return table_->opaque(function, operands);
}

Size Symbols::unsure(Size recorded, std::uint64_t key) {
  return table_->opaque(symbolic::kUnsure, std::array{as_recorded(recorded),
                                                      Size(static_cast<std::int64_t>(key / 2))});
}

Size Symbols::as_recorded(Size size) {
  if (size.is_static() || !size.expression().unsure) return size;
  Term term = decompose(size);
  for (Size& operand : term.operands) operand = as_recorded(operand);
  return term.text == symbolic::kUnsure && !term.operands.empty() ? term.operands.front()
                                                                  : apply(term.text, term.operands);
}

Term decompose(Size size) {
  const Expression& expression = size.expression();
  switch (expression.kind) {
    case Expression::Kind::Symbol: return {Term::Kind::Symbol, expression.text};
    case Expression::Kind::Verbatim: return {Term::Kind::Verbatim, expression.text};
    case Expression::Kind::Polynomial: break;
    default: return {Term::Kind::Function, expression.text, expression.operands};
  }
  const std::span<const symbolic::Monomial> terms = expression.polynomial.terms();
  std::vector<Size> operands;
  if (terms.size() > 1) {
    for (const symbolic::Monomial& term : terms) {
      operands.push_back(expression.table->intern(symbolic::Polynomial(std::vector{term})));
    }
    return {Term::Kind::Sum, "Add", std::move(operands)};
  }
  if (terms.front().coefficient != 1) operands.emplace_back(terms.front().coefficient);
  for (const symbolic::Atom atom : terms.front().factors) operands.emplace_back(*atom);
  return {Term::Kind::Product, "Mul", std::move(operands)};
}

bool may_be_fixed(Size size) {
  if (size.is_static()) return false;
  const auto [low, high] =
      size.expression().bounds[static_cast<std::size_t>(symbolic::Trust::InputsAndAsserts)];
  if (low == high) return true;
  const Term term = decompose(size);
  return term.kind == Term::Kind::Function || term.kind == Term::Kind::Verbatim ||
         std::ranges::any_of(term.operands, may_be_fixed);
}

std::optional<std::int64_t> hint(Size size) {
  try {
    const std::optional<Size> value = symbolic::example_value(size);
    return value ? std::optional(value->value()) : std::nullopt;
  } catch (const SizeError&) {
    return std::nullopt;
  }
}

bool depends_on_data(Size size) { return !size.is_static() && size.expression().from_data; }

Truth holds(Size condition) {
  if (symbolic::is_integer(condition)) return !decide_equal(condition, 0, symbolic::Trust::Inputs);
  const Expression& expression = condition.expression();
  const std::string_view name = expression.text;
  const std::vector<Size>& operands = expression.operands;
  if (expression.kind == Expression::Kind::Verbatim && (name == "true" || name == "false")) {
    return truth(name == "true");
  }
  if (expression.kind != Expression::Kind::Opaque) return Truth::Unknown;
  if (name == "And" || name == "Or") {
    Truth all = truth(name == "And");
    for (const Size part : operands) all = name == "And" ? all & holds(part) : all | holds(part);
    return all;
  }
  if (name == "Not" && operands.size() == 1) return !holds(operands[0]);
  if (operands.size() != 2) return Truth::Unknown;
  return symbolic::decide_relation(name, operands[0], operands[1]);
}

Truth less_as_recorded(Size a, Size b) {
  if (a.is_static() && b.is_static()) return less(a, b);
  return !decide_at_most(b, a, symbolic::Trust::Records);
}

Size assuming_elements(Size size, std::span<const Size> shape) {
  return size.is_static() ? size : symbolic::NonEmpty(shape).strengthen(size);
}

}  // namespace reknit::engine
