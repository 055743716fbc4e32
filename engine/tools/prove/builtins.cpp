// The part of the evaluator for the built-in functions of lists, tensors and dtypes.

#include <algorithm>

#include "engine/tools/prove/dtypes.h"
#include "engine/tools/prove/evaluator.h"

namespace reknit::engine::prove {
namespace {

using dsl::Builtin;

bool is_symbolic(const Datum& datum) {
  if (datum.is_list()) return std::ranges::any_of(datum.items(), is_symbolic);
  return as<Scalar>(datum) != nullptr || as<SymTensor>(datum) != nullptr || is_anything(datum);
}

}  // namespace

Datum SymEvaluator::apply_plainly(Builtin builtin, Arguments operands) {
  const Datum result = function_of(builtin)(operands, environment_);
  if (!result.is_bound()) throw NoValue();
  return result;
}

Datum SymEvaluator::apply(Builtin builtin, std::span<Datum> operands) {
  using enum Builtin;
  const Datum& first = operands[0];
  if (builtin >= Assuming && builtin <= Tabulate) return on_elements(builtin, operands);
  if (const auto* family = as<Family>(first); family != nullptr && builtin == Sum)
    return sum(*family);
  if (std::ranges::any_of(operands, is_anything)) return anything();
  if (std::ranges::none_of(operands, is_symbolic)) return apply_plainly(builtin, operands);
  switch (builtin) {
    case Not: return case_.boolean(~truth_of(first));
    case Equal: return equal(first, operands[1]);
    case Proved: return proved(first);
    case Range: return range(operands);
    case Negate: return negate(first);
    case IsTensor: return Datum::boolean(as<SymTensor>(first) != nullptr);
    case IsObject: return Datum::boolean(false);
    case Max:
    case Min:
      if (operands.size() == 1) break;
      return fold(builtin, first, operands.subspan(1));
    case Multiply:
      if (operands[1].is_list()) std::swap(operands[0], operands[1]);
      break;
    default: break;
  }
  if (first.is_list()) return on_list(builtin, operands);
  if (const auto* tensor = as<SymTensor>(first)) return on_tensor(builtin, *tensor, operands);
  if (builtin <= AtMost) return calculate(builtin, first, operands[1]);
  if (builtin == Abs) return calculate(Max, first, negate(first));
  const std::optional<Scalar> scalar = case_.scalar_of(first);
  if (scalar && scalar->is(Scalar::Kind::DType)) return on_dtype(builtin, operands);
  if (builtin == ToFloat) return calculate(Multiply, first, Datum::real(1));
  if (scalar && (builtin == Ceil || builtin == Floor || builtin == Round || builtin == ToInt)) {
    // Of a float that is rounded, only its being an integer is followed.
    return scalar->is(Scalar::Kind::Int) ? first : case_.integer(case_.fresh(Kind::Variable));
  }
  // A number has no shape, and any other answer is covered by this one.
  if (builtin == Ndim || builtin == Numel || builtin == Shape || builtin == DType) throw NoValue();
  return anything();
}

Datum SymEvaluator::fold(Builtin op, Datum total, Arguments items) {
  for (const Datum& item : items) total = calculate(op, total, item);
  return total;
}

/// As far as a list of that length tells integers apart.
Datum SymEvaluator::position(const Datum& index, std::size_t length) {
  if (as<Scalar>(index) == nullptr) return index;
  const auto limit = static_cast<std::int64_t>(length);
  return Datum::integer(
      case_.enumerate(case_.term_of(index, Scalar::Kind::Int), -limit, limit - 1));
}

/// The length of a new list.
Datum SymEvaluator::count(const Datum& integer) {
  if (as<Scalar>(integer) == nullptr) return integer;
  const Term term = case_.term_of(integer, Scalar::Kind::Int);
  if (case_.facts()->normal(term).constant()) return case_.integer(case_.facts()->normal(term));
  const ProofBounds& bounds = case_.context().bounds;
  const auto most =
      static_cast<std::int64_t>(is_matching_ ? bounds.max_pieces : 4 * bounds.max_pieces);
  const std::int64_t length = case_.enumerate(term, 1, most);
  if (length <= most) return Datum::integer(length);
  if (is_matching_) throw Vacuous();
  throw Unmodelled("it makes a list whose length is a size");
}

Datum SymEvaluator::range(Arguments operands) {
  if (operands.size() == 3) throw Unmodelled("it makes a `range` with a step, of sizes");
  const Datum start = operands.size() == 2 ? operands[0] : Datum::integer(0);
  const Datum length = count(calculate(Builtin::Subtract, operands.back(), start));
  const std::span<Datum> items =
      case_.workspace().arena().copy(apply_plainly(Builtin::Range, {&length, 1}).items());
  for (Datum& item : items) item = calculate(Builtin::Add, start, item);
  return Datum::list(items);
}

/// False tells nothing, since what holds of a dynamic size may not be provable.
Datum SymEvaluator::proved(const Datum& condition) {
  const Term question = truth_of(condition);
  if (question.is(Kind::Truth) || case_.reads_elements()) return case_.boolean(question);
  return case_.boolean(terms_.intern(
      {Kind::Proved, Sort::Bool, static_cast<std::int64_t>(question->id), {}, {question}}));
}

Datum SymEvaluator::on_list(Builtin builtin, std::span<Datum> operands) {
  using enum Builtin;
  const Arguments items = operands[0].items();
  switch (builtin) {
    case Multiply: operands[1] = count(operands[1]); break;
    case Slice:
      if (as<Scalar>(operands[3]) != nullptr) throw Unmodelled("a size is the step of a slice");
      [[fallthrough]];
    case Item:
      for (Datum& index : operands.subspan(1)) index = position(index, items.size());
      break;
    case All:
    case Any:
    case Contains: {
      Term total = terms_.truth(builtin == All);
      for (const Datum& item : items) {
        const Term next = truth_of(builtin == Contains ? equal(item, operands[1]) : item);
        total = builtin == All ? total & next : total | next;
      }
      return case_.boolean(total);
    }
    case Index:
      for (std::size_t i = 0; i < items.size(); ++i) {
        if (case_.branch(truth_of(equal(items[i], operands[1]))))
          return Datum::integer(static_cast<std::int64_t>(i));
      }
      throw NoValue();
    case Seam: {
      // Among dynamic sizes, it need not find the first.
      const std::size_t seam = case_.choose(items.size() + 1);
      require(equal(fold(Add, Datum::integer(0), items.first(seam)), operands[1]));
      return Datum::integer(static_cast<std::int64_t>(seam));
    }
    case ResultDType: return result_type(items);
    case Sum: return fold(Add, Datum::integer(0), items);
    case Prod: return fold(Multiply, Datum::integer(1), items);
    case Max:
    case Min:
      if (items.empty()) throw NoValue();
      return fold(builtin, items.front(), items.subspan(1));
    case Accumulate: {
      const std::span<Datum> totals = case_.workspace().arena().copy(items);
      for (std::size_t i = 0; i < totals.size(); ++i)
        totals[i] = calculate(Add, i == 0 ? Datum::integer(0) : totals[i - 1], items[i]);
      return Datum::list(totals);
    }
    case Add:
    case Enumerate:
    case Len:
    case Pairwise:
    case Reversed:
    case Unpack:
    case Zip: break;
    default: return anything();
  }
  return apply_plainly(builtin, operands);
}

Datum SymEvaluator::result_type(Arguments operands) {
  TermList numbers;
  TermList without_dimensions;
  TermList with_dimensions;
  for (const Datum& operand : operands) {
    if (is_anything(operand)) return operand;
    if (const auto* tensor = as<SymTensor>(operand)) {
      (tensor->shape.empty() ? without_dimensions : with_dimensions).push_back(tensor->dtype);
      continue;
    }
    const std::optional<Scalar> number = case_.scalar_of(operand);
    if (!number || number->kind > Scalar::Kind::Float) throw NoValue();
    constexpr std::array kOfNumbers{DType::Bool, DType::Int64, DType::Float32};
    numbers.push_back(code_of(kOfNumbers.at(static_cast<std::size_t>(number->kind)), terms_));
  }
  Term result = code_of(DType::Bool, terms_);
  for (const TermList& equals : {numbers, without_dimensions, with_dimensions}) {
    if (!equals.empty()) result = outranking(promotion(equals), result);
  }
  return case_.dtype(result);
}

Datum SymEvaluator::on_tensor(Builtin builtin, const SymTensor& tensor, Arguments operands) {
  using enum Builtin;
  std::array<Datum, 2> parts{case_.integers(tensor.shape), operands.back()};
  switch (builtin) {
    case Shape: return operands.size() == 1 ? parts[0] : on_list(Item, parts);
    case Ndim: return Datum::integer(std::ssize(tensor.shape));
    case Numel: return fold(Multiply, Datum::integer(1), parts[0].items());
    case DType: return case_.dtype(tensor.dtype);
    case IsComplex:
    case IsFloatingPoint:
      parts[0] = case_.dtype(tensor.dtype);
      return on_dtype(builtin, std::span(parts).first(1));
    default: break;
  }
  if (builtin <= AtMost) throw NoValue();
  return anything();
}

Datum SymEvaluator::on_dtype(Builtin builtin, std::span<Datum> operands) {
  const Term dtype = case_.term_of(operands[0], Scalar::Kind::DType);
  if (builtin == Builtin::IsComplex) return case_.boolean(reaches(dtype, Category::Complex));
  if (builtin == Builtin::IsFloatingPoint)
    return case_.boolean(reaches(dtype, Category::Floating) & ~reaches(dtype, Category::Complex));
  operands[0] = Datum::of(case_.enumerate_dtype(dtype));
  return apply_plainly(builtin, operands);
}

}  // namespace reknit::engine::prove
