#include "engine/tools/explain/explanation.h"

#include <algorithm>

#include <fmt/format.h>

namespace reknit::engine {
namespace {

std::vector<const Op*> ops_of(const dsl::Constraint& constraint) {
  std::vector<const Op*> ops;
  if (const auto* call = constraint.as<dsl::CallOf>()) {
    for (const dsl::Form& form : call->forms) ops.push_back(form.op);
  } else if (const auto* choice = constraint.as<dsl::OneOf>()) {
    for (const dsl::Pattern& alternative : choice->alternatives) {
      if (const auto some = producer_ops(alternative, choice->subject))
        ops.insert(ops.end(), some->begin(), some->end());
    }
  }
  return ops;
}

bool holds(const dsl::OneOf& choice, const dsl::Constraint* wanted) {
  bool found = false;
  for (const dsl::Pattern& alternative : choice.alternatives) {
    for_each_constraint(alternative,
                        [&](const dsl::Constraint& inner) { found = found || &inner == wanted; });
  }
  return found;
}

/// Alternatives fail one by one, but it is the whole choice that the rule's author asked for.
const dsl::Constraint& widest_choice(const Miss& miss, const dsl::Rule& rule, Arguments slots) {
  const dsl::Constraint* widest = miss.constraint;
  for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
    const auto* choice = constraint.as<dsl::OneOf>();
    if (widest == miss.constraint && choice != nullptr && slots[choice->subject] == miss.found &&
        holds(*choice, miss.constraint)) {
      widest = &constraint;
    }
  });
  return *widest;
}

Explanation wrong_op(const Miss& miss, const dsl::Constraint& demand, Wording& wording) {
  const std::vector<const Op*> wanted = ops_of(demand);
  if (!miss.node)
    return {demand.place, "this needs a call, but finds " + wording.spell(miss.found)};
  const Graph& graph = wording.graph();
  const Op* found = &graph.op(miss.node);
  Explanation explanation{
      .place = demand.place, .node = miss.node, .location = wording.locate("found", miss.node)};
  if (const auto* call = demand.as<dsl::CallOf>(); call != nullptr && call->is_of_any_op()) {
    explanation.message = graph.is_call(miss.node)
                              ? fmt::format("{} has other arguments; `...` allows further ones",
                                            alternatives_of({&found, 1}, false))
                              : "this needs a call, but finds an input";
    return explanation;
  }
  if (wanted.empty() || std::ranges::count(wanted, found) != 0) {
    explanation.message =
        fmt::format("`{}` is not this result of a call", wording.spell(miss.found));
    return explanation;
  }
  const bool overloads = std::ranges::count(wanted, found->base, &Op::base) != 0;
  explanation.message =
      fmt::format("this needs {}, but finds {}", alternatives_of(wanted, overloads),
                  graph.is_call(miss.node) ? alternatives_of({&found, 1}, overloads) : "an input");
  if (const NodeId hidden = hidden_call(miss, graph)) {
    explanation.details.push_back(fmt::format("`{}` is such a call, but `{}` stands between",
                                              wording.name(hidden), wording.name(miss.node)));
  }
  return explanation;
}

Explanation wrong_argument(const Miss& miss, Wording& wording) {
  const Op& op = wording.graph().op(miss.node);
  const std::string& parameter = op.parameters[miss.parameter].name;
  return {.place = miss.constraint->place,
          .message = fmt::format("`{}` of `{}` is {}, but this needs {}", parameter,
                                 wording.name(miss.node), wording.spell(miss.found),
                                 wording.spell(miss.expected)),
          .kind = parameter};
}

Explanation wrong_value(const Miss& miss, Wording& wording) {
  const std::string found = wording.spell(miss.found);
  const std::string expected = wording.spell(miss.expected);
  const bool is_name = miss.constraint->as<dsl::ValueOf>()->value.kind == dsl::Expr::Kind::Read;
  return {.place = miss.constraint->place,
          .message = is_name ? fmt::format("this needs {}, but finds {}", expected, found)
                             : fmt::format("this is {}, but the graph has {}", found, expected),
          .kind = "value"};
}

Explanation missing_user(const Miss& miss, Wording& wording) {
  const Graph& graph = wording.graph();
  std::vector<Datum> users;
  for_each_leaf({&miss.found, 1}, [&](const Datum& value) {
    if (!value.is_value()) return;
    for (const UseId use : graph.uses(value.id())) {
      if (users.size() == kMostNamed) return;
      const Datum user = Datum::of(graph.user(use));
      if (std::ranges::count(users, user) == 0) users.push_back(user);
    }
  });
  return {miss.constraint->place,
          "no further user is such a call",
          {fmt::format("{} is read by {}{}", wording.spell(miss.found),
                       wording.spell(Datum::list(users)),
                       users.size() == kMostNamed ? ", at least" : "")}};
}

/// Says what the names of the match in `expr` stand for. Those of the rewrite are gone by now.
void note_names(const dsl::Expr& expr, const dsl::Rule& rule, Arguments slots, Wording& wording,
                std::vector<std::string>& details) {
  for (const dsl::Expr& operand : expr.operands) note_names(operand, rule, slots, wording, details);
  if (expr.kind != dsl::Expr::Kind::Read || expr.slot >= slots.size()) return;
  const std::string& name = rule.variables[expr.slot].name;
  if (name != expr.place.text() || !slots[expr.slot].is_bound()) return;
  std::string detail = fmt::format("`{}` is {}", name, wording.spell_with_type(slots[expr.slot]));
  if (std::ranges::count(details, detail) == 0) details.push_back(std::move(detail));
}

}  // namespace

NodeId hidden_call(const Miss& miss, const Graph& graph) {
  if (miss.kind != Miss::Kind::Op || !miss.node || graph.operands(miss.node).empty()) return {};
  const Datum& operand = graph.operands(miss.node).front().value();
  if (!operand.is_tensor() || !miss.found.is_tensor() ||
      !proved(equal(operand.type().numel(), miss.found.type().numel()))) {
    return {};
  }
  const NodeId source = graph.producer(operand.id());
  return std::ranges::count(ops_of(*miss.constraint), &graph.op(source)) != 0 ? source : NodeId();
}

Explanation explanation_of(const Miss& miss, const dsl::Rule& rule, RuleRunner& runner,
                           Wording& wording) {
  const dsl::Constraint& constraint = *miss.constraint;
  const dsl::Place& place = constraint.place;
  switch (miss.kind) {
    case Miss::Kind::Op:
      return wrong_op(miss, widest_choice(miss, rule, runner.matcher().slots()), wording);
    case Miss::Kind::Argument: return wrong_argument(miss, wording);
    case Miss::Kind::Users: return missing_user(miss, wording);
    case Miss::Kind::Fork:
      return {place, fmt::format("the chain ends at `{}`, which has another user",
                                 wording.spell(miss.found))};
    case Miss::Kind::List:
      return {place, "the list does not fit this", {"it is " + wording.spell(miss.found)}};
    case Miss::Kind::Value:
      if (miss.found.is_bound()) return wrong_value(miss, wording);
      return blame(constraint.as<dsl::ValueOf>()->value, place, runner, wording);
    case Miss::Kind::Guard: break;
  }
  return blame(constraint.as<dsl::Guard>()->condition, place, runner, wording);
}

Explanation explanation_of(const Decline& decline, const dsl::Rule& rule, RuleRunner& runner,
                           Wording& wording) {
  const Graph& graph = wording.graph();
  Explanation explanation{rule.rewrite.operands.back().place,
                          "the gate declines this: " + describe(decline, graph)};
  if (const dsl::Expr* failure = runner.interpreter().failure()) {
    explanation.place = failure->place;
    if (decline.reason == Decline::Reason::NoAnswer)
      explanation.message = "this has no value: " + runner.interpreter().cause();
    note_names(*failure, rule, runner.matcher().slots(), wording, explanation.details);
  }
  explanation.node = decline.node;
  if (decline.node) explanation.location = wording.locate("cause", decline.node);
  return explanation;
}

}  // namespace reknit::engine
