#include "engine/match/conditions.h"

#include <algorithm>
#include <map>

#include "engine/interpret/simplify.h"

namespace reknit::engine {
namespace {

using dsl::Expr;

class ConditionList {
 public:
  explicit ConditionList(FunctionRef<bool(dsl::Slot)> is_given) : is_given_(is_given) {}

  void add(const dsl::Constraint& constraint) {
    if (const auto* guard = constraint.as<dsl::Guard>()) {
      conditions_.push_back(simplified(guard->condition));
    } else if (const auto* value = constraint.as<dsl::ValueOf>()) {
      equate(value->slot, simplified(value->value));
    } else if (const auto* list = constraint.as<dsl::ListOf>()) {
      add_items(*list);
    }
  }

  std::vector<Expr> take() && {
    constexpr int kMostExpansions = 32;  // Two slots may each be defined by the other.
    for (Expr& condition : conditions_) {
      int expansions = kMostExpansions;
      expand(condition, expansions);
      if (expansions != kMostExpansions) condition = simplified(std::move(condition));
    }
    return std::move(conditions_);
  }

 private:
  /// Those ahead of the first stretch, and those behind the last, have a fixed position.
  void add_items(const dsl::ListOf& list) {
    const auto is_stretch = [](const dsl::Segment& s) {
      return s.kind != dsl::Segment::Kind::Item;
    };
    const auto begin = list.segments.begin();
    const auto end = list.segments.end();
    const auto first_stretch = std::find_if(begin, end, is_stretch);
    for (auto item = begin; item != first_stretch; ++item)
      add_item(item->term, list.list, item - begin);
    for (auto item = end; item != first_stretch && !is_stretch(item[-1]); --item)
      add_item(item[-1].term, list.list, item - 1 - end);
  }

  void add_item(const dsl::Term& term, dsl::Slot list, std::int64_t position) {
    if (term.is_variable()) {
      equate(term.slot, item_of(list, position));
    } else if (term.constant.is(Datum::Kind::Int) && term.constant.as_int() >= 0) {
      conditions_.push_back(equals(item_of(list, position), term.constant));
    }
  }

  void equate(dsl::Slot slot, Expr value) {
    if (is_given_(slot) || definitions_.contains(slot)) {
      conditions_.push_back(
          make_apply(dsl::Builtin::Equal, {}, dsl::make_read(slot, {}), std::move(value)));
    } else {
      definitions_.emplace(slot, std::move(value));
    }
  }

  void expand(Expr& expr, int& expansions) const {
    const auto definition =
        expr.kind == Expr::Kind::Read ? definitions_.find(expr.slot) : definitions_.end();
    if (definition == definitions_.end() || expansions == 0) {
      for (Expr& operand : expr.operands) expand(operand, expansions);
      return;
    }
    expr = definition->second;
    expand(expr, --expansions);
  }

  FunctionRef<bool(dsl::Slot)> is_given_;
  std::map<dsl::Slot, Expr> definitions_;
  std::vector<Expr> conditions_;
};

}  // namespace

std::vector<Expr> conditions_of(std::span<const dsl::Pattern* const> patterns,
                                FunctionRef<bool(dsl::Slot)> is_given) {
  ConditionList list(is_given);
  for (const dsl::Pattern* pattern : patterns) {
    for (const dsl::Constraint& constraint : pattern->structure) list.add(constraint);
    for (const dsl::Constraint& constraint : pattern->conditions) list.add(constraint);
  }
  return std::move(list).take();
}

Expr item_of(dsl::Slot list, std::int64_t position) {
  return make_apply(dsl::Builtin::Item, {}, dsl::make_read(list, {}),
                    dsl::make_constant(Datum::integer(position), {}));
}

Expr equals(Expr expr, const Datum& constant) {
  return make_apply(dsl::Builtin::Equal, {}, std::move(expr), dsl::make_constant(constant, {}));
}

}  // namespace reknit::engine
