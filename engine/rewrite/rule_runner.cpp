#include "engine/rewrite/rule_runner.h"

#include <fmt/core.h>

#include "engine/ops/binding.h"
#include "reknit/error.h"

namespace reknit::engine {

RuleRunner::RuleRunner(Rewriter& rewriter)
    : rewriter_(rewriter),
      interpreter_(rewriter.program(), *this, workspace_),
      matcher_(rewriter.graph(), interpreter_, workspace_),
      graph_size_(rewriter.graph().use_capacity() + rewriter.graph().value_capacity()) {}

namespace {

template <class Work>
bool within_limit(const dsl::Rule& rule, NodeId node, const Graph& graph, const Work& work) {
  try {
    return work();
  } catch (const WorkLimitExceeded&) {
    throw Error(fmt::format("{}: the rule `{}` does too much work at {}", rule.place.describe(),
                            rule.name, label_of(node, graph)));
  }
}

}  // namespace

bool RuleRunner::match(const CompiledRule& rule, NodeId node, Matcher::Accept accept) {
  workspace_.reset(graph_size_);
  return within_limit(*rule.rule, node, rewriter_.graph(),
                      [&] { return matcher_.match(rule, node, accept); });
}

bool RuleRunner::fire(const CompiledRule& rule, NodeId node) {
  wasted_ = 0;
  found_stored_ = false;
  return rule.rule->splice ? fire_splices(rule, node) : fire_one(rule, node);
}

bool RuleRunner::fire_one(const CompiledRule& compiled, NodeId node) {
  const dsl::Rule& rule = *compiled.rule;
  bool fired = false;
  match(compiled, node, [&] {
    begin(rule);
    rewriter_.add_matched(matcher_.nodes());
    fired = conclude(rule, interpreter_.evaluate(rule.rewrite, matcher_.slots()).is_bound(), 1);
    return fired || has_wasted_enough();
  });
  return fired;
}

/// A node with very many candidates, each of which rebuilds it only to be declined, is given up on.
bool RuleRunner::has_wasted_enough() const {
  constexpr std::size_t kBaseAllowance = std::size_t{1} << 20U;
  return wasted_ > kBaseAllowance + (4 * graph_size_);
}

void RuleRunner::begin(const dsl::Rule& rule) {
  rewriter_.begin({.rule = &rule,
                   .cheaper = rule.cheaper,
                   .lowering = rule.lowering,
                   .expects_folding = found_stored_});
}

bool RuleRunner::conclude(const dsl::Rule& rule, bool built, std::size_t count) {
  const Graph::Checkpoint start = rewriter_.firing().start;
  const Graph::Checkpoint end = rewriter_.graph().checkpoint();
  const Decline decline = built ? rewriter_.commit(rule.name, count) : rewriter_.abandon();
  if (!decline) return true;
  wasted_ += (end.uses - start.uses) + (end.values - start.values);
  if (decline.reason >= Decline::Reason::Effect) ++refusals_;
  if (observer_ != nullptr) (*observer_)(decline);
  return false;
}

bool RuleRunner::is_constant(ValueId value) {
  const bool constant = rewriter_.constants().is_constant(value);
  refusals_ += constant ? 0 : 1;
  return constant;
}

bool RuleRunner::is_stored(ValueId value) {
  const bool stored = rewriter_.constants().is_stored(value);
  refusals_ += stored ? 0 : 1;
  found_stored_ |= stored;
  return stored;
}

Datum RuleRunner::emit(const dsl::Overload& overload, std::span<Datum> arguments,
                       const Datum& replaced) {
  Builder& builder = rewriter_.builder();
  if (overload.definition == nullptr) return builder.call(*overload.op, arguments, replaced);
  // The body sees what the op would be given: 2.0, where the schema says `float` and the rule 2.
  resolve(*overload.op, arguments, workspace_.arena());
  const Datum model =
      builder.sketch([&] { return expand(*overload.definition, arguments, replaced); });
  return model.is_bound() ? builder.call(*overload.op, arguments, model) : model;
}

/// What the body of a declared op makes of these arguments.
Datum RuleRunner::expand(const dsl::Definition& definition, Arguments arguments,
                         const Datum& replaced) {
  const std::span<Datum> slots = workspace_.allocate(definition.slot_count);
  std::ranges::copy(arguments, slots.begin());
  return interpreter_.evaluate(definition.body, slots, replaced);
}

bool RuleRunner::replace(const Datum& old_values, const Datum& new_values) {
  return rewriter_.replace(old_values, new_values);
}

bool RuleRunner::erase(NodeId assertion) {
  rewriter_.delete_assertion(assertion);
  return true;
}

bool RuleRunner::tag(ValueId value, std::string_view key, const Datum& tag) {
  if (!tag.is_number() && !tag.is_none() && !tag.is(Datum::Kind::String)) return false;
  rewriter_.tag(value, key, tag);
  return true;
}

}  // namespace reknit::engine
