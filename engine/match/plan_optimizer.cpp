// The part of plan.h that moves conditions to where they save the most.
#include <algorithm>
#include <optional>
#include <utility>

#include "engine/interpret/simplify.h"
#include "engine/match/plan.h"

namespace reknit::engine {
namespace {

bool binds(const Step& step, dsl::Slot slot) {
  return std::ranges::binary_search(step.binds, slot);
}

/// A named pattern with one alternative is no choice.
void inline_choices(Plan& plan) {
  for (Step& step : std::exchange(plan, {})) {
    for (Plan& inner : step.inner) inline_choices(inner);
    if (step.kind == Step::Kind::Choice && step.inner.size() == 1 && !step.is_sought) {
      std::ranges::move(step.inner.front(), std::back_inserter(plan));
    } else {
      plan.push_back(std::move(step));
    }
  }
}

/// Simplifies each expression, and makes a step of each side of an `and`.
void split_guards(Plan& plan, std::deque<dsl::Expr>& exprs) {
  for (Step& step : std::exchange(plan, {})) {
    for (Plan& inner : step.inner) split_guards(inner, exprs);
    if (step.expr != nullptr) step.expr = &exprs.emplace_back(simplified(*step.expr));
    if (step.kind != Step::Kind::Guard) {
      plan.push_back(std::move(step));
      continue;
    }
    for (dsl::Expr& conjunct : conjuncts_of(std::move(exprs.back())))
      plan.emplace_back(step).expr = &exprs.emplace_back(std::move(conjunct));
  }
}

/// Whether a step may look at any number of nodes or items.
bool searches(const Step& step) {
  using enum Step::Kind;
  if (step.kind != List) {
    return step.kind == User || step.kind == Root || step.kind == Each || step.kind == Chain ||
           step.is_sought;
  }
  return std::ranges::any_of(step.what<dsl::ListOf>().segments, [](const dsl::Segment& segment) {
    return segment.kind != dsl::Segment::Kind::Item;
  });
}

/// How many of `steps` it takes for a slot to be bound for sure. A choice or a list may bind it in
/// only some of its ways.
std::size_t steps_to_bind(std::span<const Step> steps, dsl::Slot slot) {
  std::size_t count = steps.size();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!binds(steps[i], slot)) continue;
    count = i + 1;
    if (steps[i].inner.empty()) break;
  }
  return count;
}

/// Whether it takes a few instructions, as `len(x.users) == 1` does.
bool is_brief(const dsl::Expr& expr) {
  using enum dsl::Expr::Kind;
  using enum dsl::Builtin;
  return expr.kind == Constant || expr.kind == Read ||
         (expr.kind == Apply && (expr.builtin == Equal || expr.builtin == UserCount) &&
          std::ranges::all_of(expr.operands, is_brief));
}

/// Puts each condition ahead of the first search that it does not depend on, and a brief guard
/// ahead of a choice too. The other steps cost less than a condition does, so they keep their lead,
/// as does the first, which tests the op at `anchor`.
void hoist_conditions(Plan& plan, dsl::Slot anchor) {
  for (auto step = plan.begin(); step != plan.end(); ++step) {
    if (step->kind == Step::Kind::Choice && !step->is_sought) {
      for (Plan& inner : step->inner) hoist_conditions(inner, step->what<dsl::OneOf>().subject);
    }
    if (step->expr == nullptr || reads_limit(*step->expr)) continue;
    const std::span<const Step> earlier(plan.begin(), step);
    std::size_t ready = 0;
    for (const dsl::Slot slot : dsl::footprint(*step->expr).needs)
      ready = std::max(ready, slot == anchor ? 0 : steps_to_bind(earlier, slot));
    const auto compares = [&](const Step& other) {
      return step->kind == Step::Kind::Value && binds(other, step->what<dsl::ValueOf>().slot);
    };
    if (std::ranges::any_of(earlier, compares)) continue;
    const bool is_cheap = step->kind == Step::Kind::Guard && is_brief(*step->expr);
    const auto costs_more = [&](const Step& other) {
      return searches(other) ||
             (is_cheap && other.kind == Step::Kind::Choice && &other != plan.data());
    };
    const auto search =
        std::find_if(plan.begin() + static_cast<std::ptrdiff_t>(ready), step, costs_more);
    std::rotate(search, step, step + 1);
  }
}

/// Adds `check` wherever the last of the slots that are `missing` has just been bound.
void insert_when_bound(Plan& plan, std::vector<dsl::Slot> missing, const Step& check) {
  for (auto step = plan.begin(); step != plan.end(); ++step) {
    const std::vector<dsl::Slot> before = missing;
    std::erase_if(missing, [&](dsl::Slot slot) { return binds(*step, slot); });
    if (!missing.empty()) continue;
    if (step->kind != Step::Kind::Choice) {
      plan.insert(step + 1, check);
      return;
    }
    for (Plan& alternative : step->inner) insert_when_bound(alternative, before, check);
    return;
  }
}

/// A rule that only forwards a matched value need not go on once that has the wrong type.
void check_type_early(AnchoredPlan& plan, const dsl::Rule& rule) {
  const std::vector<dsl::Expr>& steps = rule.rewrite.operands;
  if (rule.decorators.lowering || steps.size() != 1 || steps[0].kind != dsl::Expr::Kind::Replace)
    return;
  Step check{.kind = Step::Kind::Alike};
  for (const dsl::Expr& side : steps[0].operands) {
    if (side.kind != dsl::Expr::Kind::Read) return;
    check.via.push_back(side.slot);
  }
  std::vector<dsl::Slot> missing = check.via;
  std::erase(missing, plan.anchor);
  insert_when_bound(plan.steps, std::move(missing), check);
}

}  // namespace

void optimize(AnchoredPlan& plan, const dsl::Rule& rule, std::deque<dsl::Expr>& exprs) {
  inline_choices(plan.steps);
  split_guards(plan.steps, exprs);
  hoist_conditions(plan.steps, plan.anchor);
  check_type_early(plan, rule);
}

}  // namespace reknit::engine
