#include "engine/tools/prove/evaluator.h"

#include <algorithm>

#include "engine/interpret/arithmetic.h"
#include "engine/interpret/queries.h"
#include "engine/tools/prove/dtypes.h"
#include "engine/tools/prove/elements.h"
#include "engine/tools/prove/ranges.h"

namespace reknit::engine::prove {
namespace {

using dsl::Builtin;
using dsl::Expr;

bool is_tensor(const Datum& datum) { return as<SymTensor>(datum) != nullptr; }

}  // namespace

SymEvaluator::SymEvaluator(Case& owner, const Meanings& meanings, const Program& program)
    : case_(owner),
      terms_(owner.terms()),
      meanings_(meanings),
      environment_{program, host_, owner.workspace()} {}

Datum SymEvaluator::evaluate(const Expr& expr, Slots slots) {
  switch (expr.kind) {
    case Expr::Kind::Constant: return expr.constant;
    case Expr::Kind::Read:
      if (!slots[expr.slot].is_bound())
        throw Unmodelled("`" + std::string(expr.place.text()) + "` is bound in a way of its own");
      return slots[expr.slot] = case_.forced(slots[expr.slot]);
    case Expr::Kind::Bind: {
      // An argument that is only passed on stays pending.
      const Expr& value = expr.operands[0];
      const bool is_passed_on = !expanding_.empty() && value.kind == Expr::Kind::Read;
      return slots[expr.slot] = is_passed_on ? slots[value.slot] : evaluate(value, slots);
    }
    case Expr::Kind::Sequence: {
      Datum last;
      for (const Expr& step : expr.operands) last = evaluate(step, slots);
      return last;
    }
    case Expr::Kind::List: return list(expr, slots);
    case Expr::Kind::Splat: return items_of(evaluate(expr.operands[0], slots));
    case Expr::Kind::Comprehension: return comprehension(expr, slots);
    case Expr::Kind::And:
    case Expr::Kind::Or: return logic(expr, slots);
    case Expr::Kind::Conditional: return conditional(expr, slots);
    case Expr::Kind::Erase:
    case Expr::Kind::Tag: return Datum::none();
    default: break;
  }
  if (expr.applies(Builtin::Evaluate) || expr.applies(Builtin::Matches)) return anything();
  // The last operand of `tabulate` is its type again, for real runs.
  const std::span<Datum> operands =
      case_.workspace().allocate(expr.operands.size() - (expr.applies(Builtin::Tabulate) ? 1 : 0));
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = evaluate(expr.operands[i], slots);
  if (expr.kind == Expr::Kind::Replace) return replace(operands[0], operands[1]), Datum::none();
  if (expr.kind == Expr::Kind::CallValue) return call_value(operands[0], operands[1]);
  const bool is_call =
      expr.kind != Expr::Kind::Apply || (!expr.overloads.empty() && !operands[0].is_list() &&
                                         std::ranges::any_of(operands, is_tensor));
  return is_call ? call(expr, slots, operands) : apply(expr.builtin, operands);
}

Datum SymEvaluator::items_of(const Datum& source) {
  if (source.is_list() || is_anything(source)) return source;
  if (source.is(Datum::Kind::String) ||
      (as<Scalar>(source) != nullptr && as<Scalar>(source)->is(Scalar::Kind::String)))
    throw Unmodelled("it goes through the characters of a string");
  const Datum items = items_of_object(source, environment_);
  if (!items.is_list()) throw NoValue();
  return items;
}

Datum SymEvaluator::list(const Expr& expr, Slots slots) {
  boost::container::small_vector<Datum, 8> items;
  bool is_known = true;
  for (const Expr& operand : expr.operands) {
    const Datum item = evaluate(operand, slots);
    if (operand.kind != Expr::Kind::Splat) {
      items.push_back(item);
    } else if (item.is_list()) {
      items.insert(items.end(), item.items().begin(), item.items().end());
    } else {
      is_known = false;
    }
  }
  return is_known ? case_.workspace().list({items.data(), items.size()}) : anything();
}

Datum SymEvaluator::comprehension(const Expr& expr, Slots slots) {
  const Datum source = evaluate(expr.operands[0], slots);
  if (const auto* space = as<IndexSpace>(source))
    return case_.box(Family{space->shape, &expr, {slots.begin(), slots.end()}});
  const Datum items = items_of(source);
  if (is_anything(items)) {
    // The total of a `reduce` is bound in its loop.
    if (expr.operands[2].kind == Expr::Kind::Bind) slots[expr.operands[2].slot] = items;
    return items;
  }
  const std::span<Datum> results = case_.workspace().allocate(items.items().size());
  std::size_t length = 0;
  for (const Datum& item : items.items()) {
    slots[expr.slot] = item;
    if (case_.branch(truth_of(evaluate(expr.operands[1], slots))))
      results[length++] = evaluate(expr.operands[2], slots);
  }
  return Datum::list(results.first(length));
}

Term SymEvaluator::truth_of(const Datum& datum) {
  if (is_anything(datum)) return case_.fresh(Kind::Variable, Sort::Bool);
  if (is_tensor(datum)) throw NoValue();
  const auto* scalar = as<Scalar>(datum);
  if (scalar == nullptr) {
    const Truth truth = engine::truth_of(datum);
    if (truth == Truth::Unknown) throw NoValue();
    return terms_.truth(engine::proved(truth));
  }
  if (scalar->is(Scalar::Kind::Bool)) return scalar->term;
  if (scalar->is(Scalar::Kind::DType)) throw NoValue();
  if (scalar->is(Scalar::Kind::String)) return ~same(scalar->term, terms_.code_of(""));
  const Datum zero = Datum::integer(0);
  if (!scalar->is(Scalar::Kind::Float)) return ~truth_of(equal(datum, zero));
  return ~(truth_of(calculate(Builtin::AtMost, datum, zero)) &
           truth_of(calculate(Builtin::AtMost, zero, datum)));
}

void SymEvaluator::require(Term condition) {
  if (condition.is_true()) return;
  if (is_speculating_ && case_.facts()->imply(condition)) return;
  if (condition.is_false() || is_speculating_) throw NoValue();
  if (!is_strict_ && !case_.reads_elements()) return case_.assume(condition);
  if (!case_.branch(condition)) throw NoValue();
}

void SymEvaluator::require(const Datum& condition) {
  if (!is_anything(condition)) require(truth_of(condition));
}

/// The value of what may not be evaluated at all, unless that takes anything for granted.
std::optional<Datum> SymEvaluator::speculate(const Expr& expr, Slots slots) {
  struct Guard {
    bool& flag;
    bool outer = std::exchange(flag, true);
    ~Guard() { flag = outer; }
  } const guard{is_speculating_};
  try {
    return evaluate(expr, slots);
  } catch (const NoValue&) {
    return std::nullopt;
  }
}

Datum SymEvaluator::logic(const Expr& expr, Slots slots) {
  const bool decisive = expr.kind == Expr::Kind::Or;
  const Term left = truth_of(evaluate(expr.operands[0], slots));
  // Facts that a dynamic size may not bear out must not make the result a constant.
  if (!left.is(Kind::Truth)) {
    if (const std::optional<Datum> right = speculate(expr.operands[1], slots))
      return case_.boolean(decisive ? left | truth_of(*right) : left & truth_of(*right));
  }
  if (case_.branch(left) == decisive) return case_.boolean(left);
  const Term right = truth_of(evaluate(expr.operands[1], slots));
  return case_.boolean(decisive ? left | right : left & right);
}

/// A meaning chooses between sizes without making cases. An element does so between values only
/// where no split of a range would settle the matter.
bool SymEvaluator::may_merge(Term condition) const {
  if (!case_.reads_elements())
    return !expanding_.empty() || (case_.context().over_reals && is_about_dtypes(condition));
  if (condition->has(TermNode::kData)) return true;
  if (is_about_dtypes(condition)) return case_.domain() != Domain::Exact;
  const auto is_summed = [](Term digit) { return digit->has_summed_digit(); };
  return condition->has_summed_digit() && !find_cut(*case_.facts(), condition, is_summed);
}

std::optional<Datum> SymEvaluator::merged(Term condition, const Datum& yes, const Datum& no) {
  if (is_tensor(yes) && is_tensor(no))
    return merged(condition, *as<SymTensor>(yes), *as<SymTensor>(no));
  const std::optional<Scalar> a = case_.scalar_of(yes);
  const std::optional<Scalar> b = case_.scalar_of(no);
  if (!a || !b) return std::nullopt;
  const bool has_element = a->is(Scalar::Kind::Element) || b->is(Scalar::Kind::Element);
  if (!has_element) {
    if (a->kind != b->kind) return std::nullopt;
    return case_.datum_of({a->kind, ite(condition, a->term, b->term)});
  }
  const Term dtype = (a->is(Scalar::Kind::Element) ? a : b)->dtype;
  const bool is_real = case_.domain() == Domain::Reals;
  if (a->dtype && b->dtype && !is_real && !case_.branch(same(a->dtype, b->dtype)))
    return std::nullopt;
  const Elements elements(case_, dtype);
  const Term first = elements.convert(*a);
  const Term second = elements.convert(*b);
  // Over the reals most choices by dtype make no difference, and one that does is a further case.
  if (is_real && first != second && !condition->has(TermNode::kData) && is_about_dtypes(condition))
    return std::nullopt;
  return case_.box(Scalar{Scalar::Kind::Element, ite(condition, first, second), dtype});
}

/// So a cast that a rule makes of some dtypes alone costs no case.
std::optional<Datum> SymEvaluator::merged(Term condition, const SymTensor& yes,
                                          const SymTensor& no) {
  if (yes.shape != no.shape || !case_.context().over_reals) return std::nullopt;
  const auto at = [this, condition, &yes, &no](std::span<const Term> index) {
    const auto of = [&](const SymTensor& tensor) {
      return as<Scalar>(element_at(tensor, case_.integers(index)))->term;
    };
    if (const Term known = case_.facts()->normal(condition); known.is(Kind::Truth))
      return of(known.is_true() ? yes : no);
    const Term first = of(yes);
    return first == of(no) ? first : throw Undecided(case_.facts()->normal(condition));
  };
  return case_.box(SymTensor{yes.shape, ite(condition, yes.dtype, no.dtype), at});
}

Datum SymEvaluator::conditional(const Expr& expr, Slots slots) {
  const Datum tested = evaluate(expr.operands[0], slots);
  if (expr.is_assert()) return require(tested), Datum::none();
  Term condition = truth_of(tested);
  if (case_.reads_elements()) condition = case_.settled(condition);
  if (!case_.facts()->normal(condition).is(Kind::Truth) && may_merge(condition)) {
    const std::optional<Datum> yes = speculate(expr.operands[1], slots);
    const std::optional<Datum> no = yes ? speculate(expr.operands[2], slots) : std::nullopt;
    if (const std::optional<Datum> both = yes && no ? merged(condition, *yes, *no) : std::nullopt)
      return *both;
  }
  return evaluate(expr.operands[case_.branch(condition) ? 1 : 2], slots);
}

/// The gate declines a replacement of another type.
void SymEvaluator::replace(const Datum& old_values, const Datum& new_values) {
  if (is_anything(old_values) || is_anything(new_values))
    throw Unmodelled("what it replaces comes from what proofs do not follow");
  if (old_values.is_list()) {
    if (!new_values.is_list() || new_values.items().size() != old_values.items().size())
      throw NoValue();
    for (std::size_t i = 0; i < old_values.items().size(); ++i)
      replace(old_values.items()[i], new_values.items()[i]);
    return;
  }
  const auto* before = as<SymTensor>(old_values);
  const auto* after = as<SymTensor>(new_values);
  if (before == nullptr && !old_values.is_none() && after == nullptr)
    throw Unmodelled("it replaces a number");
  if (before == nullptr || after == nullptr || before->shape.size() != after->shape.size())
    throw NoValue();
  require(same(before->dtype, after->dtype));
  for (std::size_t i = 0; i < before->shape.size(); ++i)
    require(same(before->shape[i], after->shape[i]));
  replacements_.emplace_back(old_values, new_values);
}

}  // namespace reknit::engine::prove
