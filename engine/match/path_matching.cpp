// The part of the matcher for calls of any op, and for chains of any length.

#include <algorithm>

#include "engine/match/matcher.h"
#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

bool is_nameable(const Op& op) { return !op.is_any(Trait::Boundary, Trait::Sealed); }

/// Whether a call is one of `ops`, and the only user of its first operand.
bool continues_chain(const Graph& graph, NodeId node, std::span<const code::OpId> ops) {
  const Op& op = graph.op(node);
  return (ops.empty() ? is_nameable(op) : std::ranges::count(ops, op.id) != 0) &&
         is_link(graph, node) &&
         std::ranges::all_of(graph.uses(graph.arguments(node).front().id()),
                             [&](UseId use) { return graph.user(use) == node; });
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

NodeId Matcher::link_above(const Datum& value, std::span<const code::OpId> ops) {
  const NodeId node = value.is_value() ? node_of(value) : NodeId();
  if (!node || !is_link(graph_, node)) return {};
  workspace_.reads().calls.push_back(node);
  workspace_.reads().values.push_back(graph_.arguments(node).front().id());
  return continues_chain(graph_, node, ops) ? node : NodeId();
}

NodeId Matcher::link_below(const Datum& value, std::span<const code::OpId> ops) {
  if (!value.is_value()) return {};
  workspace_.reads().values.push_back(value.id());
  if (!graph_.is_used(value.id())) return {};
  const NodeId node = target(*out_edges(value.id(), view_).first, view_);
  return continues_chain(graph_, node, ops) && graph_.arguments(node).front() == value ? node
                                                                                       : NodeId();
}

/// It walks from the end that is bound as far as it can, and then gives links back one by one.
[[gnu::noinline]] bool Matcher::chain(Steps steps, Accept accept) {
  const code::Step& step = steps.front();
  const auto& [listed, path] = detail<code::Chain>(step);
  const std::span<const code::OpId> ops = frame_.image[listed];
  const bool goes_up = frame_[step.subject].is_bound();
  const Datum start = frame_[goes_up ? step.subject : step.other];
  const auto beyond = [&](NodeId link) {
    return goes_up ? graph_.arguments(link).front() : graph_.result(link);
  };
  const auto link_at = [&](const Datum& end) {
    return goes_up ? link_above(end, ops) : link_below(end, ops);
  };

  const Mark before = mark();
  for (NodeId link = link_at(start); link; link = link_at(beyond(link))) nodes_.push_back(link);
  const std::span<Datum> links = workspace_.allocate(nodes_.size() - before.nodes);
  for (std::size_t i = 0; i < links.size(); ++i)
    links[goes_up ? links.size() - 1 - i : i] = Datum::of(nodes_[before.nodes + i]);

  for (std::size_t length = links.size() + 1; length-- > 0;) {
    undo({before.bindings, before.nodes + length});
    const Datum end = length == 0 ? start : beyond(nodes_.back());
    if (unify(goes_up ? step.other : step.subject, end) &&
        unify(path, Datum::list(goes_up ? links.last(length) : links.first(length))) &&
        run(steps.subspan(1), accept)) {
      return true;
    }
  }
  return false;
}

}  // namespace reknit::engine
