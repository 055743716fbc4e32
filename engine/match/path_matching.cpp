// The part of the matcher for calls of any op, and for chains of any length.

#include <algorithm>

#include "engine/match/matcher.h"
#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

bool is_nameable(const Op& op) { return !op.is_any(Trait::Boundary, Trait::Sealed); }

/// Whether a call is one of `ops`, and makes one tensor of another.
bool may_link(const Graph& graph, NodeId node, std::span<const code::OpId> ops) {
  const Op& op = graph.op(node);
  return (ops.empty() ? is_nameable(op) : std::ranges::count(ops, op.id) != 0) &&
         is_link(graph, node);
}

/// The only user of a value, if that takes it first.
NodeId sole_reader(const Graph& graph, const Datum& value) {
  if (!graph.is_used(value.id())) return {};
  const NodeId user = graph.user(*graph.uses(value.id()).begin());
  const auto is_its = [&](UseId use) { return graph.user(use) == user; };
  return graph.arguments(user).front() == value &&
                 std::ranges::all_of(graph.uses(value.id()), is_its)
             ? user
             : NodeId();
}

}  // namespace

[[gnu::noinline]] bool Matcher::call_of_any_op(Steps steps, NodeId node, Accept accept) {
  const code::Step& step = steps.front();
  const auto& call = detail<code::Call>(step);
  const Op& op = graph_.op(node);
  const Arguments arguments = graph_.arguments(node);
  bool fits = is_nameable(op) && arguments.size() >= call.rest_from;
  for (std::size_t i = call.rest_from; fits && call.is_open_ended == 0 && i < arguments.size();
       ++i) {
    const Parameter& parameter = op.parameters[i];
    fits = parameter.default_value &&
           is_default(op, graph_.resolved_arguments(node, workspace_.arena()), i);
  }
  if (fits) return try_form(steps, frame_.image[call.forms].front(), node, accept);
  return miss(
      [&] { return Miss{Miss::Kind::Op, step.constraint, node, 0, {}, outcome_of(graph_, node)}; });
}

bool Matcher::is_default(const Op& op, Arguments resolved, std::size_t position) {
  const std::span<Datum> spelled = workspace_.arena().copy(resolved);
  spelled[position] = op.parameters[position].default_value.value_or(Datum());
  resolve(op, spelled, workspace_.arena());
  return is_same(spelled[position], resolved[position]);
}

[[gnu::noinline]] bool Matcher::chain(Steps steps, Accept accept) {
  const code::Step& step = steps.front();
  const std::span<const code::OpId> ops = frame_.image[detail<code::Chain>(step).ops];
  const auto starts_at = [&](NodeId link) {
    return tentatively([&] { return follow_chain(steps, link, accept); });
  };
  if (const Datum result = frame_[step.subject]; result.is_bound()) {
    const NodeId last = result.is_value() ? node_of(result) : NodeId();
    if (last) workspace_.reads().calls.push_back(last);
    if (last && may_link(graph_, last, ops) && starts_at(last)) return true;
  } else if (const Datum inner = frame_[step.other]; inner.is_value()) {
    workspace_.reads().values.push_back(inner.id());
    for (const UseId use : graph_.uses(inner.id())) {
      workspace_.spend(1);
      const NodeId first = graph_.user(use);
      if (graph_.use(use).argument == graph_.arguments(first).data() &&
          may_link(graph_, first, ops) && starts_at(first))
        return true;
    }
  }
  const bool goes_up = frame_[step.subject].is_bound();
  return unify(goes_up ? step.other : step.subject, frame_[goes_up ? step.subject : step.other]) &&
         unify(detail<code::Chain>(step).path, Datum::list({})) && run(steps.subspan(1), accept);
}

NodeId Matcher::next_link(const code::Step& step, NodeId link, bool goes_up) {
  const Datum between = goes_up ? graph_.arguments(link).front() : graph_.result(link);
  const NodeId reader = sole_reader(graph_, between);
  const NodeId next = goes_up ? node_of(between) : reader;
  workspace_.reads().values.push_back(between.id());
  if (next) workspace_.reads().calls.push_back(next);
  if (!next || !may_link(graph_, next, frame_.image[detail<code::Chain>(step).ops])) return {};
  if (reader) return next;
  miss([&] { return Miss{Miss::Kind::Fork, step.constraint, next, 0, {}, between}; });
  return {};
}

/// It walks away from the end that is bound as far as it can, and then gives links back one by one.
bool Matcher::follow_chain(Steps steps, NodeId link, Accept accept) {
  const code::Step& step = steps.front();
  const bool goes_up = frame_[step.subject].is_bound();
  const Mark before = mark();
  for (; link; link = next_link(step, link, goes_up)) nodes_.push_back(link);
  const std::span<Datum> links = workspace_.allocate(nodes_.size() - before.nodes);
  for (std::size_t i = 0; i < links.size(); ++i)
    links[goes_up ? links.size() - 1 - i : i] = Datum::of(nodes_[before.nodes + i]);

  for (std::size_t length = links.size(); length > 0; --length) {
    undo({before.bindings, before.nodes + length});
    const Datum end =
        goes_up ? graph_.arguments(nodes_.back()).front() : graph_.result(nodes_.back());
    if (unify(goes_up ? step.other : step.subject, end) &&
        unify(detail<code::Chain>(step).path,
              Datum::list(goes_up ? links.last(length) : links.first(length))) &&
        run(steps.subspan(1), accept)) {
      return true;
    }
  }
  return false;
}

}  // namespace reknit::engine
