#include "engine/rewrite/rule_book.h"

#include <algorithm>
#include <limits>

namespace reknit::engine {
namespace {

std::vector<CompiledRule> compile_all(std::span<const dsl::Rule* const> rules) {
  std::vector<CompiledRule> compiled;
  compiled.reserve(rules.size());
  for (const dsl::Rule* rule : rules) compiled.push_back(compile(*rule));
  return compiled;
}

std::uint64_t pair_of(std::uint32_t producer, std::uint32_t user) {
  return (std::uint64_t{producer} << 32U) | user;
}

void sort_unique(std::vector<std::uint32_t>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

RuleBook::RuleBook(std::span<const dsl::Rule* const> rules)
    : rules_(compile_all(rules)), index_(rules_) {
  for (std::uint32_t position = 0; position < rules_.size(); ++position) note_interests(position);
}

void RuleBook::note_interests(std::uint32_t position) {
  const CompiledRule& compiled = rules_[position];
  std::vector<std::uint32_t> inner;
  std::vector<std::uint32_t> all;
  dsl::for_each_constraint(compiled.rule->pattern, [&](const dsl::Constraint& constraint) {
    const auto* call = constraint.as<dsl::CallOf>();
    if (call == nullptr) return;
    for (const dsl::Form& form : call->forms) {
      all.push_back(form.op->id);
      if (call->result != compiled.anchor) inner.push_back(form.op->id);
    }
  });
  sort_unique(inner);
  sort_unique(all);
  for (const std::uint32_t op : inner) {
    if (op >= first_interest_.size())
      first_interest_.resize(op + 1, std::numeric_limits<std::uint32_t>::max());
    first_interest_[op] = std::min(first_interest_[op], position);
    for (const std::uint32_t user : all) first_rival_.try_emplace(pair_of(op, user), position);
  }
}

bool RuleBook::has_rival_user(const Graph& graph, NodeId node, std::uint32_t rule) const {
  constexpr std::size_t kMostLookedAt = 64;
  if (graph.use_count(node) > kMostLookedAt || graph.results(node).size() > kMostLookedAt)
    return true;
  for (const Datum& result : graph.results(node)) {
    for (const UseId use : graph.uses(result.id())) {
      const auto rival =
          first_rival_.find(pair_of(graph.op(node).id, graph.op(graph.user(use)).id));
      if (rival != first_rival_.end() && rival->second < rule) return true;
    }
  }
  return false;
}

}  // namespace reknit::engine
