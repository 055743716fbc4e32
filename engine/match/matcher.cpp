#include "engine/match/matcher.h"

#include <algorithm>

#include <boost/container/static_vector.hpp>

#include "engine/ops/binding.h"
#include "engine/ops/effects.h"

namespace reknit::engine {

bool Matcher::match(const CompiledRule& rule, NodeId node, Accept accept) {
  trail_.clear();
  nodes_.clear();
  slots_.assign(rule.rule->variables.size(), Datum::unbound());
  const Datum outcome = outcome_of(graph_, node);
  const auto start_at = [&](const Datum& anchor) {
    return tentatively([&] { return unify(rule.anchor, anchor) && run(rule.plan, accept); });
  };
  if (start_at(outcome)) return true;
  // Alternatives at the root may describe one of several results.
  const bool by_result = outcome.is_list() && rule.starts_with_choice;
  return by_result && std::ranges::any_of(outcome.items(), start_at);
}

void Matcher::undo(Mark mark) {
  for (; trail_.size() > mark.bindings; trail_.pop_back()) slots_[trail_.back()] = Datum::unbound();
  while (nodes_.size() > mark.nodes) nodes_.pop_back();
}

Datum Matcher::known(const dsl::Term& term) const {
  if (term.is_variable()) return slots_[term.slot];
  return term.kind == dsl::Term::Kind::Constant ? term.constant : Datum::unbound();
}

bool Matcher::miss(const Miss& miss) const {
  if (observer_ != nullptr) (*observer_)(miss);
  return false;
}

NodeId Matcher::node_of(const Datum& datum) const {
  if (datum.is_value()) return source(datum.id(), view_);
  if (datum.is(Datum::Kind::Node)) return datum.as_node();
  if (!datum.is_list() || datum.items().empty()) return {};
  return datum.items().front().is_value() ? node_of(datum.items().front()) : NodeId();
}

/// A step that can succeed in several ways runs the steps after it for each.
bool Matcher::run(Steps steps, Accept accept) {
  for (; !steps.empty(); steps = steps.subspan(1)) {
    const Step& step = steps.front();
    using enum Step::Kind;
    switch (step.kind) {
      case Producer: return call(steps, node_of(slots_[step.what<dsl::CallOf>().result]), accept);
      case User:
      case Root: return users(steps, accept);
      case Result: return result(steps, accept);
      case Choice: return choice(steps, accept);
      case List: {
        const Datum list = slots_[step.what<dsl::ListOf>().list];
        const auto rest = [&] { return run(steps.subspan(1), accept); };
        return (list.is_list() && segments(step, 0, list, rest)) ||
               miss({.kind = Miss::Kind::List, .constraint = step.constraint, .found = list});
      }
      case Siblings: {
        const NodeId node = node_of(slots_[step.via]);
        if (!node || !unify(step.what<dsl::ListOf>().list, outcome_of(graph_, node))) return false;
        break;
      }
      case Each:
        if (!each(step)) return false;
        break;
      case Value:
      case Guard:
        if (!compute(step)) return false;
        break;
    }
  }
  return accept();
}

bool Matcher::call(Steps steps, NodeId node, Accept accept) {
  const Step& step = steps.front();
  const auto& call = step.what<dsl::CallOf>();
  const Op* op = node ? &graph_.op(node) : nullptr;
  bool allowed = false;
  for (const dsl::Form& form : call.forms) {
    if (form.op != op) continue;
    allowed = true;
    const bool matched = tentatively([&] {
      nodes_.push_back(node);
      return unify(call.result, outcome_of(graph_, node)) && unify(call.op, Datum::of(*op)) &&
             arguments_match(step, form, node) && run(steps.subspan(1), accept);
    });
    if (matched) return true;
  }
  if (allowed || step.kind != Step::Kind::Producer) return false;
  return miss({.kind = Miss::Kind::Op,
               .constraint = step.constraint,
               .node = node,
               .found = slots_[call.result]});
}

bool Matcher::arguments_match(const Step& step, const dsl::Form& form, NodeId node) {
  const Arguments arguments = graph_.resolved_arguments(node, workspace_.arena());
  if (form.commuted && (arguments[0] == arguments[1] || !commutes(*form.op, arguments)))
    return false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const dsl::Term& term = form.arguments[i];
    if (unify(term, arguments[i])) continue;
    if (!term.is_variable() && means_the_same(*form.op, arguments, i, term.constant)) continue;
    return miss({Miss::Kind::Argument, step.constraint, node, i, known(term), arguments[i]});
  }
  const auto& call = step.what<dsl::CallOf>();
  return unify(call.rest, Datum::list(arguments.subspan(call.rest_from)));
}

/// Whether a constant such as the dimension -1 is another spelling of the argument at `position`.
bool Matcher::means_the_same(const Op& op, Arguments arguments, std::size_t position,
                             const Datum& constant) {
  if (!fits(op.parameters[position].type, constant)) return false;
  const std::span<Datum> spelled = workspace_.arena().copy(arguments);
  spelled[position] = constant;
  resolve(op, spelled, workspace_.arena());
  return proved(same(spelled[position], arguments[position]));
}

/// Users are tried in graph order within batches, so that a value with very many costs only as much
/// as it takes to find a match.
bool Matcher::users(Steps steps, Accept accept) {
  const Step& step = steps.front();
  const Datum via = slots_[step.via];
  const std::vector<dsl::Form>& forms = step.what<dsl::CallOf>().forms;
  constexpr std::size_t kBatchSize = 64;
  boost::container::static_vector<NodeId, kBatchSize> batch;
  const auto try_batch = [&] {
    std::ranges::sort(batch, [&](NodeId a, NodeId b) { return graph_.precedes(a, b); });
    const bool matched = std::any_of(batch.begin(), std::ranges::unique(batch).begin(),
                                     [&](NodeId user) { return call(steps, user, accept); });
    batch.clear();
    return matched;
  };
  NodeId last;
  for (const Datum& value : via.is_list() ? via.items() : Arguments(&via, 1)) {
    if (!value.is_value()) continue;
    for (auto [use, end] = out_edges(value.id(), view_); use != end; ++use) {
      workspace_.spend(1);
      const NodeId user = target(*use, view_);
      if (std::ranges::count(forms, &graph_.op(user), &dsl::Form::op) == 0) continue;
      if (std::exchange(last, user) == user) continue;
      if (step.kind == Step::Kind::Root && std::ranges::count(nodes_, user) != 0) continue;
      batch.push_back(user);
      if (batch.size() == kBatchSize && try_batch()) return true;
    }
  }
  return try_batch() ||
         miss({.kind = Miss::Kind::Users, .constraint = step.constraint, .found = via});
}

bool Matcher::result(Steps steps, Accept accept) {
  const auto& constraint = steps.front().what<dsl::ResultOf>();
  const auto is = [&](const Datum& item) {
    if (!item.is_value()) return false;
    const Datum results = outcome_of(graph_, source(item.id(), view_));
    if (!results.is_list()) return false;
    const Datum index = known(constraint.index);
    auto position = static_cast<std::int64_t>(graph_.position(item.id()));
    if (index.is(Datum::Kind::Int) && index.as_int() < 0)
      position -= static_cast<std::int64_t>(results.items().size());
    return tentatively([&] {
      return unify(constraint.item, item) && unify(constraint.results, results) &&
             unify(constraint.index, Datum::integer(position)) && run(steps.subspan(1), accept);
    });
  };
  const Datum item = slots_[constraint.item];
  if (item.is_bound()) {
    return is(item) || miss({.kind = Miss::Kind::Op,
                             .constraint = steps.front().constraint,
                             .node = node_of(item),
                             .found = item});
  }
  const Datum results = slots_[constraint.results];
  return results.is_list() && std::ranges::any_of(results.items(), is);
}

bool Matcher::choice(Steps steps, Accept accept) {
  const auto rest = [&] { return run(steps.subspan(1), accept); };
  return std::ranges::any_of(steps.front().inner, [&](const Plan& alternative) {
    workspace_.spend(1);
    return tentatively([&] { return run(alternative, rest); });
  });
}

bool Matcher::compute(const Step& step) {
  if (const auto* guard = step.constraint->as<dsl::Guard>()) {
    const Datum outcome = interpreter_.evaluate(guard->condition, slots_);
    return proved(truth_of(outcome)) ||
           miss({.kind = Miss::Kind::Guard, .constraint = step.constraint, .found = outcome});
  }
  const auto& computed = step.what<dsl::ValueOf>();
  const Datum value = interpreter_.evaluate(computed.value, slots_);
  return (value.is_bound() && unify(computed.slot, value)) ||
         miss({.kind = Miss::Kind::Value,
               .constraint = step.constraint,
               .expected = slots_[computed.slot],
               .found = value});
}

}  // namespace reknit::engine
