// The part of the evaluator for the forms in which meanings are written.

#include <algorithm>

#include <fmt/format.h>

#include "engine/tools/prove/dtypes.h"
#include "engine/tools/prove/elements.h"
#include "engine/tools/prove/evaluator.h"
#include "engine/tools/prove/ranges.h"

namespace reknit::engine::prove {
namespace {

using dsl::Builtin;

/// Gives a variable another value for as long as it lives.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value)
      : variable_(variable), outer_(std::exchange(variable, std::move(value))) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = std::move(outer_); }

 private:
  T& variable_;
  T outer_;
};

}  // namespace

SymTensor SymEvaluator::unknown_tensor(TermList shape, Term dtype) {
  const std::string name = fmt::format("tensor {}", case_.next_ordinal());
  return {std::move(shape), dtype, [this, name, dtype](std::span<const Term> index) {
            return Elements(case_, dtype).unknown(name, {index.begin(), index.end()});
          }};
}

Datum SymEvaluator::input(TermList shape, Term dtype) {
  SymTensor tensor = unknown_tensor(std::move(shape), dtype);
  tensor.is_input = true;
  return case_.box(std::move(tensor));
}

Datum SymEvaluator::on_elements(Builtin builtin, Arguments operands) {
  const auto dtype = [&](std::size_t i) { return case_.term_of(operands[i], Scalar::Kind::DType); };
  if (builtin == Builtin::Indices) return case_.box(IndexSpace{case_.integers_of(operands[0])});
  if (builtin == Builtin::Assuming && operands[0].is(Datum::Kind::String)) {
    case_.context().axioms.emplace(operands[0].text());
    return operands[1];
  }
  if (const auto* family = as<Family>(operands[0]);
      family != nullptr && builtin == Builtin::Tabulate)
    return tabulate(*family, dtype(1));
  if (!case_.reads_elements()) throw Unmodelled("a meaning reads an element outside `tabulate`");
  if (const auto* tensor = as<SymTensor>(operands[0]); tensor != nullptr && builtin == Builtin::At)
    return element_at(*tensor, operands[1]);
  if (builtin == Builtin::Opaque && operands[0].is(Datum::Kind::String))
    return opaque(std::string(operands[0].text()), dtype(1), operands[2]);
  const std::optional<Scalar> scalar = case_.scalar_of(operands[0]);
  if (!scalar || (builtin != Builtin::Convert && builtin != Builtin::Promote)) throw NoValue();
  const Elements elements(case_, dtype(1));
  return case_.box(Scalar{
      Scalar::Kind::Element,
      builtin == Builtin::Convert ? elements.cast(*scalar) : elements.convert(*scalar), dtype(1)});
}

Datum SymEvaluator::member(const Family& family, std::span<const Term> index) {
  const std::span<Datum> slots = case_.workspace().arena().copy<Datum>(family.slots);
  slots[family.loop->slot] = case_.integers(index);
  if (!truth_of(evaluate(family.loop->operands[1], slots)).is_true())
    throw Unmodelled("a loop over `indices` has an `if`");
  return evaluate(family.loop->operands[2], slots);
}

Datum SymEvaluator::tabulate(const Family& family, Term dtype) {
  for (const Term size : family.shape) require(at_least_zero(size));
  const Term ordinal = terms_.integer(static_cast<Integer>(case_.next_ordinal()));
  return case_.box(
      SymTensor{family.shape, dtype, [this, &family, dtype, ordinal](std::span<const Term> index) {
                  TermList place{ordinal};
                  place.insert(place.end(), index.begin(), index.end());
                  const Scoped reading(reading_, std::move(place));
                  const std::optional<Scalar> element = case_.scalar_of(member(family, index));
                  if (!element) throw Unmodelled("an element of a meaning is no number");
                  return Elements(case_, dtype).convert(*element);
                }});
}

Datum SymEvaluator::element_at(const SymTensor& tensor, const Datum& index) {
  TermList place = case_.integers_of(index);
  if (place.size() != tensor.shape.size()) throw NoValue();
  for (Term& position : place) position = case_.settled(position);
  const Term element = tensor.at(place);
  if (tensor.is_input) case_.reads().push_back({&tensor, std::move(place), element});
  return case_.box(Scalar{Scalar::Kind::Element, element, tensor.dtype});
}

Datum SymEvaluator::opaque(const std::string& name, Term dtype, const Datum& operands) {
  const Elements elements(case_, dtype);
  const bool is_real = case_.domain() == Domain::Reals;
  std::string signature = name;
  TermList arguments;
  if (!is_real) arguments.push_back(dtype);
  const std::function<void(const Datum&)> add = [&](const Datum& datum) {
    const std::optional<Scalar> scalar = case_.scalar_of(datum);
    if (is_anything(datum)) throw Unmodelled("an argument comes from what proofs do not follow");
    if (datum.is_list()) {
      signature += " [";
      std::ranges::for_each(datum.items(), add);
      signature += " ]";
    } else if (!scalar) {
      signature += " " + to_string(datum);
    } else {
      signature += is_real ? " _" : fmt::format(" {}", static_cast<int>(scalar->kind));
      arguments.push_back(scalar->term);
      if (scalar->dtype && !is_real) arguments.push_back(scalar->dtype);
    }
  };
  add(operands);
  for (Term& argument : arguments) argument = case_.facts()->normal(argument);
  return case_.box(Scalar{Scalar::Kind::Element, elements.unknown(signature, arguments), dtype});
}

Datum SymEvaluator::sum(const Family& family) {
  if (!case_.reads_elements()) throw Unmodelled("a meaning has a sum outside `tabulate`");
  TermList index;
  Scalar total = summand(family, index, {});
  const Elements elements(case_, total.dtype);
  if (!elements.is_ring()) {
    // A kernel adds in an order of its own, so the sum equals only itself.
    TermList identity = reading_;
    identity.push_back(total.term);
    total.term = elements.unknown("rounded sum", std::move(identity));
  }
  return case_.box(total);
}

/// The sum over the dimensions that follow `index` and `position`, if that is not null.
Scalar SymEvaluator::summand(const Family& family, TermList& index, Term position) {
  TermList longer = index;
  if (position) longer.push_back(position);
  if (longer.size() < family.shape.size())
    return sum_from(family, longer, terms_.integer(0), case_.settled(family.shape[longer.size()]));
  const std::optional<Scalar> element = case_.scalar_of(member(family, longer));
  if (!element || !element->dtype) throw Unmodelled("a meaning sums what is no element");
  return *element;
}

/// It is split where its summand changes form, as at the seam of a `cat` or the edge of a pad.
Scalar SymEvaluator::sum_from(const Family& family, TermList& index, Term start, Term extent) {
  constexpr std::size_t kMostNested = 24;
  constexpr Integer kMostUnrolled = 8;
  if (summed_.size() == kMostNested) throw Unmodelled("its sums are nested too deeply");
  const Term digit =
      terms_.intern({Kind::Digit, Sort::Int, -1 - std::ssize(summed_), {}, {extent}});
  const auto split_at = [&](Term position) {
    Scalar total = sum_from(family, index, start, position);
    const Term rest = sum_from(family, index, start + position, extent - position).term;
    total.term = Elements(case_, total.dtype).calculate(Builtin::Add, total.term, rest);
    return total;
  };
  const std::optional<Integer> length = extent.constant();
  if (length == 1) return summand(family, index, start);
  if (length > 1 && length <= kMostUnrolled) return split_at(terms_.integer(1));

  std::optional<Cut> cut;
  try {
    TermList summed = summed_;
    summed.push_back(digit);
    const Scoped scope(summed_, std::move(summed));
    Scalar total = summand(family, index, start + digit);
    const Elements elements(case_, total.dtype);
    const Term body = case_.facts()->normal(total.term);
    if (length == 0) {
      total.term = elements.convert({Scalar::Kind::Int, extent});
    } else {
      total.term = elements.is_ring() ? elements.lower(linear_sum(digit, elements.lift(body)))
                                      : plain_sum(digit, body);
    }
    return total;
  } catch (const Undecided& open) {
    if (!open.condition->has(digit->parts & ~TermNode::kDigit)) throw;
    cut = find_cut(*case_.facts(), open.condition, [&](Term each) { return each == digit; });
  }
  if (!cut) throw Unmodelled("a summand changes its form at no one place");
  if (cut->doubt) throw Undecided(cut->doubt);
  return split_at(cut->position);
}

}  // namespace reknit::engine::prove
