#include "engine/match/rule_index.h"

#include <algorithm>

namespace reknit::engine {
namespace {

void add_once(std::vector<std::uint32_t>& rules, std::uint32_t rule) {
  if (rules.empty() || rules.back() != rule) rules.push_back(rule);
}

/// `some` may lie in `storage`.
[[gnu::noinline]] RuleIndex::Candidates united(RuleIndex::Candidates some,
                                               RuleIndex::Candidates others,
                                               RuleIndex::Rules& storage) {
  if (some.data() != storage.data()) storage.assign(some.begin(), some.end());
  storage.insert(storage.end(), others.begin(), others.end());
  std::ranges::sort(storage);
  storage.erase(std::ranges::unique(storage).begin(), storage.end());
  return storage;
}

}  // namespace

RuleIndex::RuleIndex(std::span<const CompiledRule> rules) {
  for (std::uint32_t position = 0; position < rules.size(); ++position) {
    const CompiledRule& compiled = rules[position];
    const dsl::Pattern& pattern = compiled.rule->pattern;
    const auto anchor = std::ranges::find_if(pattern.structure, [&](const dsl::Constraint& c) {
      return c.as<dsl::CallOf>() != nullptr && c.as<dsl::CallOf>()->result == compiled.anchor;
    });
    if (anchor != pattern.structure.end()) {
      for (const dsl::Form& form : anchor->as<dsl::CallOf>()->forms) add(position, pattern, form);
    } else if (const auto ops = producer_ops(pattern, compiled.anchor)) {
      for (const Op* op : *ops) add_once(root(*op).unconditional, position);
    }
  }
}

RuleIndex::Root& RuleIndex::root(const Op& op) {
  if (op.id >= root_of_op_.size()) root_of_op_.resize(op.id + 1);
  if (root_of_op_[op.id] == 0) {
    root_of_op_[op.id] = static_cast<std::uint32_t>(roots_.size());
    roots_.emplace_back();
  }
  return roots_[root_of_op_[op.id]];
}

void RuleIndex::add(std::uint32_t rule, const dsl::Pattern& pattern, const dsl::Form& form) {
  Root& entry = root(*form.op);
  for (std::size_t i = 0; i < form.arguments.size(); ++i) {
    if (!form.arguments[i].is_variable() || form.op->parameters[i].type.list) continue;
    const auto producers = producer_ops(pattern, form.arguments[i].slot);
    if (!producers) continue;
    auto probe = std::ranges::find(entry.probes, i, &Probe::argument);
    if (probe == entry.probes.end()) probe = entry.probes.insert(probe, {.argument = i});
    for (const Op* producer : *producers) {
      if (producer->id >= probe->by_producer.size()) probe->by_producer.resize(producer->id + 1);
      add_once(probe->by_producer[producer->id], rule);
    }
    return;
  }
  add_once(entry.unconditional, rule);
}

RuleIndex::Candidates RuleIndex::find(const Graph& graph, NodeId node, Rules& scratch) const {
  const std::uint32_t op = graph.op(node).id;
  if (op >= root_of_op_.size()) return {};
  const Root& entry = roots_[root_of_op_[op]];
  Candidates candidates = entry.unconditional;
  for (const Probe& probe : entry.probes) {
    const Datum& argument = graph.arguments(node)[probe.argument];
    if (!argument.is_value()) continue;
    const std::uint32_t producer = graph.op(graph.producer(argument.id())).id;
    if (producer >= probe.by_producer.size() || probe.by_producer[producer].empty()) continue;
    const Rules& found = probe.by_producer[producer];
    candidates = candidates.empty() ? Candidates(found) : united(candidates, found, scratch);
  }
  return candidates;
}

}  // namespace reknit::engine
