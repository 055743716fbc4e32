#include "engine/tools/check/guards.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/interpret/arithmetic.h"
#include "engine/interpret/simplify.h"

namespace reknit::engine::check {
namespace {

using dsl::Builtin;
using dsl::Expr;

void mention(const Datum& constant, Mentions& mentions) {
  const auto add = [&](const Datum& datum) {
    if (std::ranges::count(mentions.constants, datum) == 0) mentions.constants.push_back(datum);
  };
  for_each_leaf({&constant, 1}, [&](const Datum& leaf) {
    add(leaf);
    if (!leaf.is(Datum::Kind::Int) || std::abs(leaf.to_double()) > 1e18) return;
    add(Datum::integer(leaf.as_int() - 1));
    add(Datum::integer(leaf.as_int() + 1));
  });
}

/// `users_of` has, for the variable of each loop over users, whose they are.
void gather_wishes(const Expr& expr, std::map<dsl::Slot, dsl::Slot>& users_of, Mentions& mentions) {
  const auto is_name = [](const Expr& part) { return part.kind == Expr::Kind::Read; };
  if (expr.kind == Expr::Kind::Comprehension && expr.operands[0].applies(Builtin::Users) &&
      is_name(expr.operands[0].operands[0]))
    users_of[expr.slot] = expr.operands[0].operands[0].slot;
  if (expr.applies(Builtin::Matches)) {
    const Expr& subject = expr.operands[0];
    if (subject.applies(Builtin::Item) && subject.operands[0].applies(Builtin::Users) &&
        is_name(subject.operands[0].operands[0])) {
      mentions.wishes.push_back({expr, subject.operands[0].operands[0].slot, true});
    } else if (is_name(subject)) {
      const bool is_user = users_of.contains(subject.slot);
      mentions.wishes.push_back({expr, is_user ? users_of[subject.slot] : subject.slot, is_user});
    }
  }
  for (const Expr& operand : expr.operands) gather_wishes(operand, users_of, mentions);
}

void gather(const Expr& expr, Mentions& mentions) {
  // The most users that a value may have is no size worth trying.
  if (expr.applies(Builtin::AtMost) && expr.operands[0].applies(Builtin::UserCount)) return;
  if (expr.kind == Expr::Kind::Constant) mention(expr.constant, mentions);
  if (expr.applies(Builtin::Negate) && expr.operands[0].constant.is_number()) {
    mention(negate(expr.operands[0].constant), mentions);
  }
  if (expr.applies(Builtin::Meta) && expr.operands[1].constant.is(Datum::Kind::String)) {
    mentions.tags.push_back(expr.operands[1].constant.text());
  }
  mentions.constness |= expr.applies(Builtin::IsConstant) || expr.applies(Builtin::IsStored);
  mentions.lengths |= expr.applies(Builtin::Len);
  mentions.ranks |= expr.applies(Builtin::Ndim) || expr.applies(Builtin::Shape);
  // The bounds on a list's length that unpacking checks are no part of what the rule says.
  const std::size_t count = expr.applies(Builtin::Unpack) ? 1 : expr.operands.size();
  for (const Expr& operand : std::span(expr.operands).first(count)) gather(operand, mentions);
}

double gap_between(const Datum& a, const Datum& b) {
  if (a.is_number() && b.is_number()) {
    const double gap = std::abs(a.to_double() - b.to_double());
    return std::isfinite(gap) ? gap : 1;
  }
  if (!a.is_list() || !b.is_list()) return a == b ? 0 : 1;
  const std::size_t shared = std::min(a.items().size(), b.items().size());
  double gap = 8 * static_cast<double>(a.items().size() + b.items().size() - (2 * shared));
  for (std::size_t i = 0; i < shared; ++i) gap += gap_between(a.items()[i], b.items()[i]);
  return gap;
}

double squashed(double gap) { return 1 - (0.5 / (1 + gap)); }

double measure_membership(const Datum& sought, const Datum& list) {
  double least = 1;
  for (const Datum& item : list.is_list() ? list.items() : Arguments())
    least = std::min(least, squashed(gap_between(sought, item)));
  return least;
}

class Gauge {
 public:
  Gauge(Interpreter& interpreter, std::span<Datum> slots)
      : interpreter_(interpreter), slots_(slots) {}

  /// How far `expr` is from having the truth that is `wanted`.
  double measure(const Expr& expr, bool wanted) {
    const std::vector<Expr>& parts = expr.operands;
    // To evaluate is to compile, so the parts that decide nothing are not looked at.
    if (expr.kind == Expr::Kind::Sequence) {
      for (std::size_t i = 0; i + 1 < parts.size(); ++i) value_of(parts[i]);
      return measure(parts.back(), wanted);
    }
    if (expr.kind == Expr::Kind::And || expr.kind == Expr::Kind::Or) {
      const double left = measure(parts[0], wanted);
      if ((expr.kind == Expr::Kind::And) == wanted) return (left + measure(parts[1], wanted)) / 2;
      return left == 0 ? 0 : std::min(left, measure(parts[1], wanted));
    }
    if (truth_of(value_of(expr)) == truth(wanted)) return 0;
    if (expr.applies(Builtin::Not)) return measure(parts[0], !wanted);
    if (expr.applies(Builtin::Proved)) return measure(parts[0], wanted);
    if (expr.applies(wanted ? Builtin::All : Builtin::Any) &&
        parts[0].kind == Expr::Kind::Comprehension) {
      return measure_each(parts[0], wanted);
    }
    if (expr.applies(Builtin::Equal) || expr.applies(Builtin::Less) ||
        expr.applies(Builtin::AtMost)) {
      return squashed(gap_between(value_of(parts[0]), value_of(parts[1])));
    }
    return expr.applies(Builtin::Contains) && wanted
               ? measure_membership(value_of(parts[1]), value_of(parts[0]))
               : 1;
  }

 private:
  Datum value_of(const Expr& expr) { return interpreter_.evaluate(expr, slots_); }

  double measure_each(const Expr& comprehension, bool wanted) {
    const Datum list = value_of(comprehension.operands[0]);
    if (!list.is_list()) return 1;
    double total = 0;
    for (const Datum& item : list.items()) {
      slots_[comprehension.slot] = item;
      if (proved(truth_of(value_of(comprehension.operands[1])))) {
        total += measure(comprehension.operands[2], wanted);
      }
    }
    return total / (1 + total);
  }

  Interpreter& interpreter_;
  std::span<Datum> slots_;
};

}  // namespace

Mentions mentions_of(const dsl::Rule& rule) {
  Mentions mentions;
  dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
    if (const auto* guard = constraint.as<dsl::Guard>()) {
      std::map<dsl::Slot, dsl::Slot> users_of;
      gather_wishes(simplified(guard->condition), users_of, mentions);
      gather(guard->condition, mentions);
    }
    if (const auto* computed = constraint.as<dsl::ValueOf>()) gather(computed->value, mentions);
  });
  // A rewrite has branches too.
  const auto gather_branches = [&](const auto& self, const Expr& expr) -> void {
    if (expr.kind == Expr::Kind::Conditional) gather(expr.operands[0], mentions);
    for (const Expr& operand : expr.operands) self(self, operand);
  };
  gather_branches(gather_branches, rule.rewrite);
  return mentions;
}

bool reads_data(const dsl::Rule& rule) {
  const auto evaluates = [](const Expr& whole) {
    return any_part(whole, [](const Expr& part) { return part.applies(Builtin::Evaluate); });
  };
  bool found = evaluates(rule.rewrite);
  dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
    if (const auto* guard = constraint.as<dsl::Guard>()) found |= evaluates(guard->condition);
    if (const auto* computed = constraint.as<dsl::ValueOf>()) found |= evaluates(computed->value);
  });
  return found;
}

bool looks_at_users(const Expr& expr) {
  return expr.applies(Builtin::Users) || expr.applies(Builtin::IsOutput) ||
         expr.applies(Builtin::UserCount) || std::ranges::any_of(expr.operands, looks_at_users);
}

double shortfall(const Expr& condition, Interpreter& interpreter, std::span<Datum> slots) {
  return Gauge(interpreter, slots).measure(condition, true);
}

}  // namespace reknit::engine::check
