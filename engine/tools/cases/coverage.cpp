#include "engine/tools/cases/coverage.h"

#include <algorithm>

#include <fmt/format.h>

#include "dsl/source/diagnostics.h"
#include "engine/support/utf8.h"
#include "engine/tools/check/case_heading.h"

namespace reknit::engine::cases {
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

Coverage::Key Coverage::key_of(const dsl::Place& place, const Case& item) {
  const Location at = item.in_file(place.source->locate(place.span));
  const auto [entry, is_new] = real_paths_.try_emplace(at.file);
  std::error_code ignored;
  if (is_new) entry->second = std::filesystem::weakly_canonical(at.file, ignored);
  return {entry->second, at.line, at.column};
}

void Coverage::add(const Case& item, const Judgement& judgement) {
  if (!judgement.pipeline) return;
  const Catalog& catalog = judgement.pipeline->catalog();
  const bool passes = judgement.passes(item);
  for (const dsl::Rule& rule : catalog.library().rules) {
    const bool runs = catalog.runs(rule);
    if (runs || !rule.shipped) require(rule, item, rule.shipped ? running_ : required_);
    // A user's rule may call an op that only their back end can compute.
    const bool is_shown = rule.shipped ? judgement.uncompared.empty() &&
                                             std::ranges::count(item.fires, rule.name) != 0
                                       : judgement.fired.contains(rule.name);
    if (passes && runs && is_shown) shown_.insert(key_of(rule.place, item));
  }
  if (!passes) return;
  for (const dsl::Place& guard : judgement.failed_guards) shown_.insert(key_of(guard, item));
}

std::vector<Diagnostic> Coverage::gaps_of(const dsl::Library& library) {
  Duties duties;
  for (const dsl::Rule& rule : library.rules) require(rule, {}, duties);
  return gaps_in(duties);
}

void Coverage::require(const dsl::Rule& rule, const Case& item, Duties& duties) {
  const auto add = [&](const dsl::Place& place, const std::string& message) {
    const Location at = item.in_file(place.source->locate(place.span));
    duties.try_emplace(
        key_of(place, item),
        Diagnostic{Diagnostic::Severity::Error,
                   "coverage",
                   at,
                   message,
                   {},
                   fmt::format("{}:{}:{}: error: {}\n{}\n", printable(at.file), at.line, at.column,
                               message, dsl::excerpt(*place.source, place.span))});
  };
  if (duties.contains(key_of(rule.place, item))) return;
  add(rule.place, rule.shipped
                      ? fmt::format("no case with comparable values says `fires: {}`", rule.name)
                      : fmt::format("`{}` fires in no case that passes", rule.name));
  dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
    const dsl::Place& place = constraint.place;
    if (!is_guard(constraint) || (!rule.shipped && check::is_shipped(*place.source))) return;
    const std::string_view text = place.text().substr(0, place.text().find('\n'));
    add(place, fmt::format("no case says `misses: {} because {}`", rule.name, printable(text)));
  });
}

std::vector<Diagnostic> Coverage::gaps_in(const Duties& duties) const {
  std::vector<Diagnostic> gaps;
  for (const auto& [key, gap] : duties) {
    if (!shown_.contains(key)) gaps.push_back(gap);
  }
  return gaps;
}

}  // namespace reknit::engine::cases
