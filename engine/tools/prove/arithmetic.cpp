// The part of the evaluator for the operators on numbers and elements.

#include "engine/interpret/arithmetic.h"

#include <algorithm>

#include "engine/tools/prove/elements.h"
#include "engine/tools/prove/evaluator.h"

namespace reknit::engine::prove {
namespace {

using dsl::Builtin;

bool is_integer(const Scalar& scalar) {
  return scalar.is(Scalar::Kind::Int) || scalar.is(Scalar::Kind::Bool);
}

bool has_quotient(Term term) {
  return static_cast<bool>(find_part(term, [](Term part) { return part.is(Kind::Quotient); }));
}

}  // namespace

Datum SymEvaluator::calculate(Builtin op, const Datum& a, const Datum& b) {
  if (is_anything(a) || is_anything(b)) return anything();
  if (a.is_number() && b.is_number()) {
    const Datum result = engine::calculate(op, a, b);
    if (!result.is_bound()) throw NoValue();
    return result;
  }
  const std::optional<Scalar> left = case_.scalar_of(a);
  const std::optional<Scalar> right = case_.scalar_of(b);
  if (!left || !right) throw NoValue();
  if (is_integer(*left) && is_integer(*right) && op != Builtin::Divide) {
    return on_integers(op, case_.term_of(a, Scalar::Kind::Int),
                       case_.term_of(b, Scalar::Kind::Int));
  }

  const bool compares = op == Builtin::Less || op == Builtin::AtMost;
  const Term dtype = left->dtype ? left->dtype : right->dtype;
  if (!compares && op > Builtin::Divide && !dtype) return anything();
  const Elements elements = dtype ? Elements(case_, dtype) : Elements::of_floats(case_);
  const Term x = elements.convert(*left);
  const Term y = elements.convert(*right);
  if (compares) return case_.boolean(elements.compare(op, x, y));
  return case_.box(Scalar{dtype ? Scalar::Kind::Element : Scalar::Kind::Float,
                          elements.calculate(op, x, y), dtype});
}

Datum SymEvaluator::on_integers(Builtin op, Term a, Term b) {
  switch (op) {
    case Builtin::Add: return case_.integer(a + b);
    case Builtin::Subtract: return case_.integer(a - b);
    case Builtin::Multiply: return case_.integer(a * b);
    case Builtin::FloorDivide: return case_.integer(divide(a, b).quotient);
    case Builtin::Modulo: return case_.integer(divide(a, b).remainder);
    case Builtin::Less: return case_.boolean(less(a, b));
    case Builtin::AtMost: return case_.boolean(at_most(a, b));
    case Builtin::Min:
    case Builtin::Max: {
      const Term is_first = op == Builtin::Min ? at_most(a, b) : at_most(b, a);
      const Term known = case_.facts()->normal(is_first);
      return case_.integer(ite(known.is(Kind::Truth) ? known : is_first, a, b));
    }
    case Builtin::Power: return b.constant() == 2 ? case_.integer(a * a) : anything();
    default: return anything();
  }
}

Division SymEvaluator::divide(Term dividend, Term divisor) {
  if (divisor.constant() == 1) return {dividend, terms_.integer(0)};
  if (!case_.branch(at_least_zero(divisor - 1))) {
    if (case_.branch(less(divisor, terms_.integer(0)))) {
      const Division mirrored = divide(-dividend, -divisor);
      return {mirrored.quotient, -mirrored.remainder};
    }
    // It may be within a sum over nothing, or in a branch that is not taken.
    if (case_.reads_elements()) return {terms_.integer(0), dividend};
    throw NoValue();
  }
  if (!case_.reads_elements()) return divide_sizes(dividend, divisor);
  const Term normal = case_.settled(dividend);
  return prove::divide(*case_.facts(), normal, case_.settled(divisor));
}

/// The results are new variables, so that a guard such as `n % k == 0` gives `n` its factors.
Division SymEvaluator::divide_sizes(Term dividend, Term divisor) {
  const auto is_known = [&](const Quotient& each) {
    return case_.facts()->imply(same(each.dividend, dividend) & same(each.divisor, divisor));
  };
  if (const auto known = std::ranges::find_if(quotients_, is_known); known != quotients_.end())
    return known->division;
  const Facts::Ptr facts = case_.facts();
  const Division division{
      case_.fresh(facts->imply(at_least_zero(dividend)) ? Kind::Natural : Kind::Variable),
      case_.fresh(Kind::Natural)};
  const Division plain = prove::divide(*facts, facts->normal(dividend), facts->normal(divisor));
  if (has_quotient(plain.quotient)) {
    case_.assume(same(dividend, (division.quotient * divisor) + division.remainder) &
                 less(division.remainder, divisor));
  } else {
    case_.assume(same(division.quotient, bare(plain.quotient)) &
                 same(division.remainder, bare(plain.remainder)));
  }
  quotients_.push_back({dividend, divisor, division});
  return division;
}

Datum SymEvaluator::negate(const Datum& number) {
  if (number.is_number()) return engine::negate(number);
  const auto* scalar = as<Scalar>(number);
  if (scalar == nullptr || is_integer(*scalar))
    return calculate(Builtin::Subtract, Datum::integer(0), number);
  const Elements elements =
      scalar->dtype ? Elements(case_, scalar->dtype) : Elements::of_floats(case_);
  return case_.box(Scalar{scalar->kind, elements.negate(elements.convert(*scalar)), scalar->dtype});
}

/// Elements compare as PyTorch's do, and all else by kind and bits.
Datum SymEvaluator::equal_scalars(const Scalar& a, const Scalar& b) {
  const Term dtype = a.dtype ? a.dtype : b.dtype;
  if (!dtype) return a.kind == b.kind ? case_.boolean(same(a.term, b.term)) : Datum::boolean(false);
  const Elements elements(case_, dtype);
  const Term left = elements.convert(a);
  return case_.boolean(elements.compare(Builtin::Equal, left, elements.convert(b)));
}

Datum SymEvaluator::equal(const Datum& a, const Datum& b) {
  if (is_anything(a) || is_anything(b)) return anything();
  if (a.is_list() && b.is_list()) {
    Term all = terms_.truth(a.items().size() == b.items().size());
    for (std::size_t i = 0; i < a.items().size() && !all.is_false(); ++i)
      all = all & truth_of(equal(a.items()[i], b.items()[i]));
    return case_.boolean(all);
  }
  const auto* left = as<SymTensor>(a);
  const auto* right = as<SymTensor>(b);
  if (left != nullptr && right != nullptr && left != right) {
    // Two names may stand for one value, but two results of one call cannot.
    const bool are_siblings = left->call != nullptr && left->call == right->call;
    return are_siblings || left->shape.size() != right->shape.size() ? Datum::boolean(false)
                                                                     : anything();
  }
  if (as<Scalar>(a) == nullptr && as<Scalar>(b) == nullptr) return Datum::of(engine::same(a, b));
  const std::optional<Scalar> x = case_.scalar_of(a);
  const std::optional<Scalar> y = case_.scalar_of(b);
  return x && y ? equal_scalars(*x, *y) : Datum::boolean(false);
}

}  // namespace reknit::engine::prove
