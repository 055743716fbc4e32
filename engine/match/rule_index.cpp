#include "engine/match/rule_index.h"

#include <algorithm>
#include <bit>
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

[[gnu::always_inline]] inline void RuleIndex::Lookup::descend(std::uint32_t branch) {
  const auto& [rules, forks] = index_.branches_[branch];
  if (!rules.empty()) found_.empty() ? void(found_ = rules) : unite(rules);
  if (!forks.empty()) take_forks(forks);
}

[[gnu::always_inline]] inline void RuleIndex::Lookup::take_fork(const Fork& fork) {
  if (fork.test->kind != code::Test::Kind::Op) return take_probed(fork);
  if (const NodeId call = call_at(fork.test->path))
    descend(fork.edges[fork.slot_of(graph_.op(call).id)].branch);
}

RuleIndex::Candidates RuleIndex::Lookup::find(NodeId node) {
  const Branch& root = index_.branches_[index_.root_for(graph_.op(node))];
  node_ = node;
  found_ = root.rules;
  last_probe_ = 0;
  for (const Fork& fork : root.forks) take_fork(fork);
  return found_;
}

[[gnu::noinline]] void RuleIndex::Lookup::take_forks(std::span<const Fork> forks) {
  for (const Fork& fork : forks) take_fork(fork);
}

[[gnu::noinline]] void RuleIndex::Lookup::unite(Candidates rules) {
  if (spare_.size() < found_.size() + rules.size()) spare_.resize(found_.size() + rules.size());
  found_ = {spare_.begin(), std::ranges::set_union(found_, rules, spare_.begin()).out};
  united_.swap(spare_);
}

[[gnu::noinline]] void RuleIndex::Lookup::take_probed(const Fork& fork) {
  const auto& [test, rule, mask, pivot, edges] = fork;
  if (std::exchange(last_probe_, test->probe) != test->probe) last_answer_ = probe(*test, rule);
  const Datum answer = last_answer_;
  if (!answer.is_bound()) return;
  if (answer.is(Datum::Kind::Unknown)) {
    for (const Edge& edge : edges) descend(edge.branch);
  } else if (test->kind == code::Test::Kind::Between) {
    const Truth is_above = at_most(pivot, *answer.to_size());
    if (is_above != Truth::Unknown) descend(edges[proved(is_above) ? 1 : 0].branch);
  } else {
    descend(edges[fork.slot_of(answer.hash())].branch);
  }
}

/// The producer of the value at the end of a path, if the calls on the way have such arguments.
inline NodeId RuleIndex::Lookup::call_at(std::uint64_t path) {
  NodeId call = node_;
  for (; path != 0 && call; path >>= 8U) {
    if (call != node_) [[unlikely]]
      matcher_.workspace().reads().calls.push_back(call);
    const Arguments arguments = graph_.arguments(call);
    const std::size_t position = (path & 0xFFU) - 1;
    call = position < arguments.size() ? matcher_.node_of(arguments[position]) : NodeId();
  }
  return call;
}

/// Unbound if no rule with this test can match.
Datum RuleIndex::Lookup::probe(const code::Test& test, std::uint32_t rule) {
  using enum code::Test::Kind;
  Workspace& workspace = matcher_.workspace();
  const auto last_step = static_cast<unsigned>(std::bit_width(test.path | 1U) - 1) / 8 * 8;
  const std::size_t position = (test.path >> last_step) - 1;
  const NodeId call = call_at(test.path & ((std::uint64_t{1} << last_step) - 1));
  if (!call || (test.path != 0 && position >= graph_.arguments(call).size()))
    return Datum::unbound();
  if (call != node_) workspace.reads().calls.push_back(call);

  matcher_.begin_attempt();
  const Arguments resolved = graph_.resolved_arguments(call, workspace.arena());
  Datum value = test.path == 0 ? outcome_of(graph_, call) : resolved[position];
  if (test.kind == Literal) {
    return may_be_clamped(graph_.op(call), resolved, position, workspace.arena())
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
