#include "engine/interpret/simplify.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "engine/interpret/arithmetic.h"

namespace reknit::engine {
namespace {

using dsl::Builtin;
using dsl::Expr;

/// A slot is bound in one place, so what holds of it there holds wherever it is read.
class Simplifier {
 public:
  void visit(Expr& expr) {
    if (expr.kind == Expr::Kind::Sequence) return visit_sequence(expr);
    for (Expr& operand : expr.operands) visit(operand);
    if (const auto copy = copies_.find(expr.slot);
        expr.kind == Expr::Kind::Read && copy != copies_.end()) {
      expr = copy->second;
    } else if (expr.applies(Builtin::Item) && is_per_dimension(expr.operands[0])) {
      expr.builtin = expr.operands[0].builtin;
      expr.operands[0] = Expr(std::move(expr.operands[0].operands[0]));
    } else if (is_constant_arithmetic(expr)) {
      expr = {
          .constant = calculate(expr.builtin, expr.operands[0].constant, expr.operands[1].constant),
          .place = expr.place};
    }
  }

 private:
  static bool is_per_dimension(const Expr& list) {
    return (list.applies(Builtin::Shape) || list.applies(Builtin::Stride)) &&
           list.operands.size() == 1 && list.overloads.empty();
  }

  /// On integers so small that it has an answer.
  static bool is_constant_arithmetic(const Expr& expr) {
    const auto is_small = [](const Expr& operand) {
      return operand.kind == Expr::Kind::Constant && !operand.is_limit &&
             operand.constant.is(Datum::Kind::Int) &&
             std::in_range<std::int32_t>(operand.constant.as_int());
    };
    return (expr.applies(Builtin::Add) || expr.applies(Builtin::Subtract) ||
            expr.applies(Builtin::Multiply)) &&
           std::ranges::all_of(expr.operands, is_small);
  }

  void visit_sequence(Expr& sequence) {
    std::vector<Expr> kept;
    for (Expr& step : sequence.operands) {
      visit(step);
      const bool is_copy = step.kind == Expr::Kind::Bind && &step != &sequence.operands.back() &&
                           (step.operands[0].kind == Expr::Kind::Read ||
                            step.operands[0].kind == Expr::Kind::Constant);
      if (is_copy) {
        copies_[step.slot] = std::move(step.operands[0]);
      } else {
        kept.push_back(std::move(step));
      }
    }
    if (kept.size() == 1) {
      sequence = std::move(kept.front());
    } else {
      sequence.operands = std::move(kept);
    }
  }

  std::unordered_map<dsl::Slot, Expr> copies_;
};

}  // namespace

Expr simplified(Expr expr) {
  Simplifier().visit(expr);
  return expr;
}

std::vector<Expr> conjuncts_of(Expr condition) {
  std::vector<Expr> all;
  if (condition.kind != Expr::Kind::And) {
    all.push_back(std::move(condition));
    return all;
  }
  for (Expr& side : condition.operands)
    std::ranges::move(conjuncts_of(std::move(side)), std::back_inserter(all));
  return all;
}

bool reads_limit(const Expr& expr) {
  return expr.is_limit || std::ranges::any_of(expr.operands, reads_limit);
}

}  // namespace reknit::engine
