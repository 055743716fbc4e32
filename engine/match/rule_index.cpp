#include "engine/match/rule_index.h"

#include <algorithm>
#include <utility>

#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

/// What a probe gives where any branch may be the right one.
constexpr Datum kAnything = Datum::of(Truth::Unknown);

/// The constant that a datum is. It is unbound if the datum can be proved equal to none.
Datum as_constant(const Datum& datum, Arena& arena) {
  if (datum.is_number()) return datum;
  bool is_open = false;
  bool varies = false;
  const auto settle = [&](const Datum& leaf) {
    const std::optional<Size> size = leaf.to_size();
    if (size && size->is_static()) return Datum::of(*size);
    const bool may_equal = size ? may_be_fixed(*size) : leaf.is(Datum::Kind::Device);
    is_open |= may_equal;
    varies |= !may_equal && (size || leaf.is_value() || leaf.is(Datum::Kind::Unknown));
    return leaf;
  };
  const Datum constant =
      datum.is_list() ? Datum::list(map_leaves(datum.items(), arena, settle)) : settle(datum);
  if (varies) return Datum::unbound();
  return is_open ? kAnything : constant;
}

}  // namespace

RuleIndex::Candidates RuleIndex::Lookup::find(NodeId node) {
  const Op& op = matcher_.graph().op(node);
  if (!index_.has_rules_for(op)) return {};
  node_ = node;
  found_ = {};
  last_probe_ = 0;
  descend(index_.roots_[op.id]);
  if (found_.size() < 2 || found_.data() != united_.data()) return found_;
  std::ranges::sort(united_);
  return {united_.begin(), std::ranges::unique(united_).begin()};
}

void RuleIndex::Lookup::descend(std::uint32_t branch) {
  const auto& [rules, forks] = index_.branches_[branch];
  if (found_.empty()) {
    found_ = rules;
  } else if (!rules.empty()) {
    if (found_.data() != united_.data()) united_.assign(found_.begin(), found_.end());
    united_.insert(united_.end(), rules.begin(), rules.end());
    found_ = united_;
  }
  for (const std::uint32_t fork : forks) take_fork(fork);
}

void RuleIndex::Lookup::take_fork(std::uint32_t fork) {
  const auto& [test, rule, pivot, branches] = index_.forks_[fork];
  if (std::exchange(last_probe_, test->probe) != test->probe) last_answer_ = probe(*test, rule);
  const Datum answer = last_answer_;
  if (!answer.is_bound()) return;
  if (answer.is(Datum::Kind::Unknown)) {
    for (const std::uint32_t branch : branches) descend(branch);
  } else if (test->kind == code::Test::Kind::Between) {
    const Truth is_above = at_most(pivot, *answer.to_size());
    if (is_above != Truth::Unknown) descend(branches[proved(is_above) ? 1 : 0]);
  } else {
    const std::uint64_t key = test->kind == code::Test::Kind::Op ? answer.as_int() : answer.hash();
    if (const auto found = index_.edges_.find(edge(fork, key)); found != index_.edges_.end())
      descend(found->second);
  }
}

/// Unbound if no rule with this test can match.
Datum RuleIndex::Lookup::probe(const code::Test& test, std::uint32_t rule) {
  using enum code::Test::Kind;
  const Graph& graph = matcher_.graph();
  Workspace& workspace = matcher_.workspace();
  NodeId call = node_;
  std::size_t position = 0;
  Datum value;
  for (std::uint64_t path = test.path; path != 0;) {
    position = (path & 0xFFU) - 1;
    if (position >= graph.arguments(call).size()) return Datum::unbound();
    value = graph.arguments(call)[position];
    path >>= 8U;
    if (path == 0 && test.kind != Op) break;
    call = matcher_.node_of(value);
    if (!call) return Datum::unbound();
    if (path != 0) workspace.reads().calls.push_back(call);
  }
  if (test.kind == Op) return Datum::integer(graph.op(call).id);

  matcher_.begin_attempt();
  const Arguments resolved = graph.resolved_arguments(call, workspace.arena());
  value = test.path == 0 ? outcome_of(graph, call) : resolved[position];
  if (test.kind == Literal) {
    return may_be_clamped(graph.op(call), resolved, position, workspace.arena())
               ? kAnything
               : as_constant(value, workspace.arena());
  }
  try {
    value = matcher_.apply(index_.rules_[rule], test, value);
  } catch (const WorkLimitExceeded&) {
    return kAnything;  // The rule that does reach it reports that.
  }
  if (test.kind == Equal) return as_constant(value, workspace.arena());
  return value.to_size() || !value.is_bound() ? value : kAnything;
}

}  // namespace reknit::engine
