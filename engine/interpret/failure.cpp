#include "engine/interpret/failure.h"

#include <fmt/format.h>

#include "engine/interpret/arithmetic.h"
#include "engine/ops/op.h"

namespace reknit::engine {
namespace {

using dsl::Builtin;

std::string what_is(const Datum& datum) {
  constexpr std::size_t kLongest = 8;
  if (datum.is_value()) return describe(datum.type());
  if (datum.is(Datum::Kind::Node)) return "a node";
  if (datum.is(Datum::Kind::Unknown)) return "a condition that cannot be proved";
  if (!datum.is_list()) return to_string(datum);
  if (datum.items().size() > kLongest) return fmt::format("a list of {}", datum.items().size());
  std::string text;
  for (const Datum& item : datum.items()) text += (text.empty() ? "" : ", ") + what_is(item);
  return "[" + text + "]";
}

std::string all_of_them(Arguments operands) {
  std::string text;
  for (const Datum& operand : operands) text += (text.empty() ? "" : ", ") + what_is(operand);
  return "(" + text + ")";
}

const Datum* first_dynamic(Arguments operands) {
  const Datum* found = nullptr;
  for_each_leaf(operands, [&](const Datum& leaf) {
    const bool varies =
        leaf.is(Datum::Kind::Symbolic) || (leaf.is_value() && leaf.type().is_scalar());
    if (found == nullptr && varies) found = &leaf;
  });
  return found;
}

std::string missing_item(const Datum& list, const Datum& index) {
  if (list.is(Datum::Kind::Object))
    return fmt::format("{} has no item {}", what_is(list), what_is(index));
  if (!list.is_list()) return fmt::format("{} is no list", what_is(list));
  if (!index.is(Datum::Kind::Int))
    return fmt::format("the index {} is no plain integer", what_is(index));
  return fmt::format("the index {} is out of range for {}", what_is(index), what_is(list));
}

std::string about_tensor(Builtin builtin, Arguments operands) {
  const Datum& first = operands[0];
  if (!first.is_tensor()) return fmt::format("{} is no tensor", what_is(first));
  if (builtin == Builtin::DType) return "its dtype is not sure, as under autocast";
  if (operands.size() == 1 || !first.type().rank_is_sure())
    return "its rank depends on whether a dynamic size is 1";
  return fmt::format("{} has no dimension {}", what_is(first), what_is(operands[1]));
}

/// Empty if nothing particular can be said.
std::string of_builtin(Builtin builtin, Arguments operands) {
  using enum Builtin;
  const Datum& first = operands.front();
  const Datum& last = operands.back();
  switch (builtin) {
    case Divide:
    case FloorDivide:
    case Modulo: return last.is_number() && last.to_double() == 0 ? "it divides by zero" : "";
    case Item: return missing_item(first, last);
    case Unpack:
      return first.is_list() ? fmt::format("{} has another number of items", what_is(first)) : "";
    case Index: return fmt::format("{} is not proved to be in {}", what_is(last), what_is(first));
    case Seam:
      return fmt::format("no first sizes of {} are proved to add up to {}", what_is(first),
                         what_is(last));
    case Meta:
      return first.is_value() || first.is(Datum::Kind::Node)
                 ? fmt::format("there is no tag {}", what_is(operands[1]))
                 : fmt::format("{} is no value of the graph, and has no tags", what_is(first));
    case GetAttribute: return fmt::format("{} has no attribute `{}`", what_is(first), last.text());
    case CallHost:
      return fmt::format("a function of the host takes no tensor and no dynamic size, but gets {}",
                         all_of_them(operands.subspan(1)));
    case Device:
    case DimOrder:
    case DType:
    case IsComplex:
    case IsContiguous:
    case IsFloatingPoint:
    case Ndim:
    case Numel:
    case Shape:
    case Stride: return about_tensor(builtin, operands);
    default: return "";
  }
}

}  // namespace

[[gnu::noinline]] std::string why_no_value(const dsl::Expr& expr, Arguments operands) {
  using enum dsl::Expr::Kind;
  if (!std::ranges::all_of(operands, &Datum::is_bound))
    return expr.is_assert() ? "it does not hold" : "the alternative that matched does not bind it";
  if (operands.empty()) return "it cannot be computed here";
  const bool calls = !expr.overloads.empty() &&
                     (expr.kind != Apply || std::ranges::any_of(operands, &Datum::is_tensor));
  if (calls) {
    return fmt::format("no overload of `{}` takes {}", expr.overloads.front().op->short_name(),
                       all_of_them(operands));
  }
  if (expr.kind == CallValue) {
    return fmt::format("{} cannot be called with {}", what_is(operands[0]),
                       all_of_them(operands[1].items()));
  }
  if (expr.kind == Tag)
    return "only a value of the graph has tags, and no tag holds a tensor or a dynamic size";
  if (expr.kind == Erase) return fmt::format("{} is no assert", what_is(operands[0]));
  const bool loops =
      expr.kind == Comprehension || expr.applies(Builtin::All) || expr.applies(Builtin::Any);
  if (expr.kind == Conditional || (loops && operands[0].is(Datum::Kind::Unknown)))
    return "its condition can be neither proved nor refuted for all the sizes that are allowed";
  if (expr.kind != Apply) return fmt::format("{} is no list", what_is(operands[0]));
  if (std::string clause = of_builtin(expr.builtin, operands); !clause.empty()) return clause;
  if (const Datum* size = first_dynamic(operands))
    return fmt::format("it needs static numbers, but {} is dynamic", what_is(*size));
  return fmt::format("it is not defined for {}", all_of_them(operands));
}

}  // namespace reknit::engine
