#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "engine/interpret/arithmetic.h"
#include "engine/tools/explain/explanation.h"

namespace reknit::engine {
namespace {

using dsl::Builtin;
using dsl::Expr;

bool encloses(const dsl::Place& outer, const dsl::Place& inner) {
  return outer.source == inner.source && outer.span.begin <= inner.span.begin &&
         inner.span.end <= outer.span.end;
}

bool makes_calls(const Expr& expr) {
  if (expr.applies(Builtin::Evaluate)) return false;
  return !expr.overloads.empty() || expr.kind == Expr::Kind::CallValue ||
         std::ranges::any_of(expr.operands, makes_calls);
}

/// Takes an expression apart by evaluating its parts over a copy of the rule's slots.
class Blamer {
 public:
  Blamer(RuleRunner& runner, Wording& wording)
      : wording_(wording),
        interpreter_(runner.interpreter()),
        slots_(runner.matcher().slots().begin(), runner.matcher().slots().end()) {}

  Explanation into(const Expr& whole, const dsl::Place& place) && {
    const Expr* part = &whole;
    while (const Expr* inner = failing_part(*part)) part = inner;
    const Datum outcome = value_of(*part);
    Explanation explanation{part->place};
    if (!outcome.is_bound()) {
      if (interpreter_.failure() != nullptr) part = interpreter_.failure();
      explanation = {part->place, "this has no value: " + interpreter_.cause()};
    } else {
      explanation.message =
          refuted(truth_of(outcome))
              ? "this condition is false"
              : "this condition cannot be proved for all the sizes that are allowed";
    }
    if (part->kind == Expr::Kind::Sequence) return explanation;
    note_parts(*part);
    if (part->applies(Builtin::IsStored)) note_storage();
    if (!encloses(place, part->place)) {
      details_.push_back(
          fmt::format("asked by `{}` at {}", place.text(), place.source->place(place.span)));
    }
    explanation.details = std::move(details_);
    return explanation;
  }

 private:
  Datum value_of(const Expr& expr) { return interpreter_.evaluate(expr, slots_); }

  /// An evaluation leaves the parameters of helpers bound, and a loop's variable at its last item.
  const Expr* failing_part(const Expr& expr) {
    const Datum outcome = value_of(expr);
    if (!outcome.is_bound()) return nullptr;
    if (expr.kind == Expr::Kind::Sequence) return &expr.operands.back();
    if (expr.kind == Expr::Kind::And)
      return &expr.operands[proved(truth_of(value_of(expr.operands[0]))) ? 1 : 0];
    const bool stopped = expr.applies(Builtin::All) && refuted(truth_of(outcome)) &&
                         expr.operands[0].kind == Expr::Kind::Comprehension;
    return stopped ? &expr.operands[0].operands.back() : nullptr;
  }

  void note_parts(const Expr& expr) {
    for (const Expr& operand : expr.operands) {
      // The calls inside a `value` must not be made outside it.
      if (makes_calls(operand)) {
        note_parts(operand);
        continue;
      }
      // Some parts, such as the comparison inside `!=`, have no text of their own.
      if (operand.place.text() != expr.place.text()) note(operand);
      const bool opens_scope =
          operand.kind == Expr::Kind::Sequence || operand.kind == Expr::Kind::Comprehension;
      if (!opens_scope && !operand.applies(Builtin::UserCount)) note_parts(operand);
    }
  }

  void note(const Expr& part) {
    const Datum value = value_of(part);
    if (!value.is_bound() || details_.size() >= kMostNamed) return;
    const std::string text =
        part.applies(Builtin::UserCount) ? users_of(part) : wording_.spell_with_type(value);
    std::string detail = fmt::format("`{}` is {}", part.place.text(), text);
    if (text != part.place.text() && std::ranges::count(details_, detail) == 0)
      details_.push_back(std::move(detail));
    if (part.applies(Builtin::IsStored) && !value.as_bool()) note_storage();
  }

  /// The rule counts only as far as it must, and this only as far as is worth naming.
  std::string users_of(const Expr& count) {
    Expr further = count;
    further.operands[1].constant = Datum::integer(kMostNamed);
    if (std::cmp_greater(value_of(further).as_int(), kMostNamed))
      return fmt::format("more than {}", kMostNamed);
    further.builtin = Builtin::Users;
    const Datum users = value_of(further);
    return fmt::format("{}: {}", users.items().size(), wording_.spell(users));
  }

  void note_storage() {
    details_.emplace_back(
        "`is_stored` needs `fold` to be on and to skip no arithmetic, and a weight with data that "
        "is not kept, written to or "
        "tied");
  }

  Wording& wording_;
  Interpreter& interpreter_;
  std::vector<Datum> slots_;
  std::vector<std::string> details_;
};

}  // namespace

Explanation blame(const Expr& expr, const dsl::Place& place, RuleRunner& runner, Wording& wording) {
  return Blamer(runner, wording).into(expr, place);
}

}  // namespace reknit::engine
