#include "engine/explain/wording.h"

#include <algorithm>

#include <fmt/core.h>

#include "dsl/excerpt.h"
#include "engine/io/pt2/stack_trace.h"
#include "engine/match/arithmetic.h"

namespace reknit::engine {
namespace {

using dsl::Builtin;
using dsl::Expr;

std::string name_in_rules(const Op& op, bool with_overload) {
  std::string name = op.space == "aten" ? op.base : op.space + '.' + op.base;
  return with_overload && !op.overload.empty() ? name + '.' + op.overload : name;
}

std::vector<const Op*> ops_of(const dsl::CallOf& call) {
  std::vector<const Op*> ops;
  for (const dsl::Form& form : call.forms) ops.push_back(form.op);
  return ops;
}

bool is_application(const Expr& expr, Builtin builtin) {
  return expr.kind == Expr::Kind::Apply && expr.builtin == builtin;
}

bool encloses(const dsl::Place& outer, const dsl::Place& inner) {
  return outer.source == inner.source && outer.span.begin <= inner.span.begin &&
         inner.span.end <= outer.span.end;
}

}  // namespace

/// Takes apart an expression that failed, by evaluating its parts over a copy of the rule's slots.
class Wording::Inquiry {
 public:
  Inquiry(Wording& wording, RuleRunner& runner)
      : wording_(wording),
        interpreter_(runner.interpreter()),
        slots_(runner.matcher().slots().begin(), runner.matcher().slots().end()) {}

  Obstacle into(const Expr& whole, const dsl::Place& place) && {
    const Expr* part = &whole;
    while (const Expr* inner = failing_part(*part)) part = inner;
    const Datum outcome = value_of(*part);
    Obstacle obstacle{part->place, "this has no value"};
    if (outcome.is_bound()) {
      obstacle.message = refuted(truth_of(outcome))
                             ? "this condition is false"
                             : "this condition cannot be proved for all the sizes that are allowed";
    }
    if (part->kind == Expr::Kind::Sequence) return obstacle;
    if (!part->operands.empty() && !is_application(*part, Builtin::UserCount)) note_parts(*part);
    if (!encloses(place, part->place)) {
      details_.push_back(
          fmt::format("asked by `{}` at {}", place.text(), place.source->place(place.span)));
    }
    obstacle.details = std::move(details_);
    return obstacle;
  }

 private:
  Datum value_of(const Expr& expr) { return interpreter_.evaluate(expr, slots_); }

  /// An evaluation leaves the parameters of helpers bound, and a loop's variable at its last item.
  const Expr* failing_part(const Expr& expr) {
    const Datum outcome = value_of(expr);
    if (!outcome.is_bound())
      return interpreter_.failure() == &expr ? nullptr : interpreter_.failure();
    if (expr.kind == Expr::Kind::Sequence) return &expr.operands.back();
    if (expr.kind == Expr::Kind::And)
      return &expr.operands[proved(truth_of(value_of(expr.operands[0]))) ? 1 : 0];
    const bool stopped = is_application(expr, Builtin::All) && refuted(truth_of(outcome)) &&
                         expr.operands[0].kind == Expr::Kind::Comprehension;
    return stopped ? &expr.operands[0].operands.back() : nullptr;
  }

  void note_parts(const Expr& expr) {
    for (const Expr& operand : expr.operands) {
      // Some parts, such as the comparison inside `!=`, have no text of their own.
      if (operand.place.text() != expr.place.text()) note(operand);
      const bool opens_scope =
          operand.kind == Expr::Kind::Sequence || operand.kind == Expr::Kind::Comprehension;
      if (!opens_scope && !is_application(operand, Builtin::UserCount)) note_parts(operand);
    }
  }

  void note(const Expr& part) {
    const Datum value = value_of(part);
    if (!value.is_bound() || details_.size() == kMostNamed) return;
    std::string text = wording_.spell(value);
    if (is_application(part, Builtin::UserCount)) {
      // The rule counts only as far as it must.
      Expr all = part;
      all.builtin = Builtin::Users;
      const Datum users = value_of(all);
      text = fmt::format("{}: {}", users.items().size(), wording_.spell(users));
    } else if (value.is_tensor()) {
      text += ": " + print_type(value.type());
    }
    std::string detail = fmt::format("`{}` is {}", part.place.text(), text);
    if (text != part.place.text() && std::ranges::count(details_, detail) == 0)
      details_.push_back(std::move(detail));
  }

  Wording& wording_;
  Interpreter& interpreter_;
  std::vector<Datum> slots_;
  std::vector<std::string> details_;
};

std::string first_of(std::span<const std::string> names, std::size_t total) {
  std::string text;
  for (const std::string& name : names) text += text.empty() ? name : ", " + name;
  return total > names.size() ? fmt::format("{} and {} more", text, total - names.size()) : text;
}

std::string alternatives_of(std::span<const Op* const> ops, bool with_overloads) {
  std::vector<std::string> names;
  for (const Op* op : ops) {
    std::string name = fmt::format("`{}`", name_in_rules(*op, with_overloads));
    if (!op->is(Trait::ViewCopy) || ops.size() == 1) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  if (names.empty()) return alternatives_of(ops.first(1), with_overloads);
  const std::size_t others = names.size() - 1;
  return others == 0 ? names[0]
                     : first_of(std::span(names).first(others), others) + " or " + names.back();
}

std::string Wording::spell(const Datum& datum) {
  if (datum.is(Datum::Kind::Node)) return name(datum.as_node());
  if (datum.is(Datum::Kind::Operator)) return name_in_rules(datum.as_op(), true);
  if (datum.is(Datum::Kind::Unknown)) return "not known";
  if (datum.kind() >= Datum::Kind::Symbolic) return to_string(datum);
  if (!datum.is_list()) return printer_.spell(datum);
  std::vector<std::string> items;
  for (const Datum& item : datum.items().first(std::min(datum.items().size(), kMostNamed)))
    items.push_back(spell(item));
  return fmt::format("[{}]", first_of(items, datum.items().size()));
}

std::string Wording::name(NodeId node) {
  const Graph& graph = program_.graph;
  if (!graph.results(node).empty()) return printer_.spell(graph.result(node));
  return graph.is_call(node) ? graph.op(node).base : "return";
}

std::string Wording::statement(NodeId node) {
  constexpr std::size_t kWidest = 160;
  std::string line = printer_.line(node);
  if (line.size() > kWidest) line.replace(line.rfind(' ', kWidest) + 1, std::string::npos, "...");
  return line;
}

std::string Wording::locate(std::string_view label, NodeId node) {
  const std::string source = dsl::printable(pt2::source_line(program_, node));
  return fmt::format("  {:<6}{}\n{}", label, statement(node),
                     source.empty() ? "" : fmt::format("  from  {}\n", source));
}

std::string Wording::wrong_op(const Miss& miss) {
  const auto* call = miss.constraint->as<dsl::CallOf>();
  if (!miss.node) return fmt::format("this needs a call, but finds {}", spell(miss.found));
  const Graph& graph = program_.graph;
  const Op* found = &graph.op(miss.node);
  const std::vector<const Op*> wanted = call != nullptr ? ops_of(*call) : std::vector<const Op*>();
  const bool overloads = std::ranges::count(wanted, found->base, &Op::base) != 0;
  return fmt::format(
      "this needs {}, but `{}` {}",
      call != nullptr ? alternatives_of(wanted, overloads) : "another of a call's results",
      name(miss.node),
      graph.is_call(miss.node) ? "comes from " + alternatives_of({&found, 1}, overloads)
                               : "is an input");
}

std::string Wording::wrong_argument(const Miss& miss) {
  const Op& op = program_.graph.op(miss.node);
  return fmt::format("`{}` of `{}` is {}, but this needs {}", op.parameters[miss.parameter].name,
                     name(miss.node), spell(miss.found), spell(miss.expected));
}

std::string Wording::users(const Datum& values) {
  const Graph& graph = program_.graph;
  std::vector<Datum> nodes;
  for_each_leaf({&values, 1}, [&](const Datum& value) {
    if (!value.is_value()) return;
    for (const UseId use : graph.uses(value.id())) nodes.push_back(Datum::of(graph.user(use)));
  });
  return spell(Datum::list(nodes));
}

Obstacle Wording::word(const Miss& miss, RuleRunner& runner) {
  const dsl::Place& place = miss.constraint->place;
  switch (miss.kind) {
    case Miss::Kind::Op: return {place, wrong_op(miss)};
    case Miss::Kind::Argument: return {place, wrong_argument(miss)};
    case Miss::Kind::Users:
      return {place,
              fmt::format("no user of {} is such a call", spell(miss.found)),
              {"its users are " + users(miss.found)}};
    case Miss::Kind::List: return {place, fmt::format("this does not fit {}", spell(miss.found))};
    case Miss::Kind::Value:
      if (!miss.found.is_bound())
        return Inquiry(*this, runner).into(miss.constraint->as<dsl::ValueOf>()->value, place);
      return {place, fmt::format("this is {}, but the graph has {}", spell(miss.found),
                                 spell(miss.expected))};
    case Miss::Kind::Guard: break;
  }
  return Inquiry(*this, runner).into(miss.constraint->as<dsl::Guard>()->condition, place);
}

Obstacle Wording::word(const Decline& decline, const dsl::Rule& rule, RuleRunner& runner) {
  const Expr* failure = runner.interpreter().failure();
  Obstacle obstacle{failure != nullptr ? failure->place : rule.rewrite.operands.back().place,
                    "the gate declines this: " + describe(decline, program_.graph)};
  if (decline.node && program_.graph.is_call(decline.node))
    obstacle.details.push_back("that is " + statement(decline.node));
  return obstacle;
}

}  // namespace reknit::engine
