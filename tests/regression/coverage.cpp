#include "tests/regression/coverage.h"

#include <algorithm>

#include <fmt/core.h>

namespace reknit::regression {
namespace {

bool holds_lookup(const dsl::Expr& expr) {
  const bool looks_up = expr.kind == dsl::Expr::Kind::Apply &&
                        (expr.builtin == dsl::Builtin::Index || expr.builtin == dsl::Builtin::Seam);
  return looks_up || std::ranges::any_of(expr.operands, holds_lookup);
}

/// A binding is a guard too if it looks something up, since that may fail.
bool is_guard(const dsl::Constraint& constraint) {
  const auto* binding = constraint.as<dsl::ValueOf>();
  return binding != nullptr ? holds_lookup(binding->value) : constraint.as<dsl::Guard>() != nullptr;
}

}  // namespace

void Coverage::add(const Case& item, const Verdict& verdict) {
  if (!verdict.faults.empty()) return;
  if (verdict.values != Verdict::Values::Incomplete)
    fired_.insert(item.fires.begin(), item.fires.end());
  failed_guards_.insert(verdict.failed_guards.begin(), verdict.failed_guards.end());
}

std::vector<std::string> Coverage::gaps(const dsl::Library& library) const {
  std::vector<std::string> gaps;
  std::set<std::string> seen = failed_guards_;  // Rules share the guards of a named pattern.
  for (const dsl::Rule& rule : library.rules) {
    if (!fired_.contains(rule.name)) {
      gaps.push_back(fmt::format("{}: no case with comparable values says `fires: {}`",
                                 rule.place.describe(), rule.name));
    }
    dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
      if (!is_guard(constraint)) return;
      const std::string place = constraint.place.describe();
      if (!seen.insert(place).second) return;
      gaps.push_back(fmt::format("{}: no case says `misses: {} because {}`", place, rule.name,
                                 constraint.place.text()));
    });
  }
  return gaps;
}

}  // namespace reknit::regression
