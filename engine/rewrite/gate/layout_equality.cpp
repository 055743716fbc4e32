#include "engine/rewrite/gate/layout_equality.h"

#include <algorithm>

#include "engine/ops/infer/inference.h"
#include "engine/types/strides.h"

namespace reknit::engine {

constexpr std::string_view kProofLimit = "on the calls that are searched to prove strides equal";

namespace {

bool is_permutation(const Graph& graph, NodeId node) {
  const Op& op = graph.op(node);
  return op.is(Trait::Permutes) && aliasing(op, graph.arguments(node)) == Aliasing::View;
}

}  // namespace

bool shows_same_elements(const Datum& view, Datum source, const Type& type, const Graph& graph,
                         const AliasAnalysis& aliases, const Firing& firing) {
  while (firing.is_new(source.id())) {
    const NodeId node = graph.producer(source.id());
    if (aliasing(graph.op(node), graph.arguments(node)) != Aliasing::View) return false;
    source = graph.arguments(node).front();
  }
  const ValueId storage = aliases.storage_of(source.id());
  return view.is_tensor() && aliases.storage_of(view.id()) == storage &&
         interchangeable(view.type(), type) && view.type().offset == type.offset &&
         same_steps(view.type(), type) && !may_overlap(graph.type(storage));
}

bool LayoutEquality::holds(const Datum& old_value, const Datum& new_value) {
  // A rule vouches for a custom op that has taken the old value's type, or that of its meaning.
  if (!firing_.has_open_strides && firing_.is_new(new_value.id()) &&
      graph_.op(graph_.producer(new_value.id())).is(Trait::Declared))
    return true;
  if (holds_at(old_value, new_value, 0)) return true;

  // Two orders of one tensor's dimensions are the same if they give the same recorded steps.
  const auto unpermuted_origin = [&](Datum value) {
    for (value = origin_of(value); delta_.takes_part(graph_.producer(value.id())) &&
                                   is_permutation(graph_, graph_.producer(value.id()));) {
      value = origin_of(graph_.arguments(graph_.producer(value.id())).front());
    }
    return value;
  };
  return same_steps(old_value.type(), new_value.type()) && !may_overlap(old_value.type()) &&
         unpermuted_origin(old_value) == unpermuted_origin(new_value);
}

bool LayoutEquality::holds_at(const Datum& a, const Datum& b, int depth) {
  constexpr int kDeepest = 4;
  if (!std::ranges::equal(a.type().sizes, b.type().sizes) || !same_steps(a.type(), b.type()))
    return false;
  const Datum first = origin_of(a);
  const Datum second = origin_of(b);
  if (first == second || (first.type().strides_are_sure() && second.type().strides_are_sure()))
    return true;
  if (!firing_.is_new(first.id()) &&
      shows_same_elements(first, second, second.type(), graph_, aliases_, firing_)) {
    return true;
  }
  const NodeId one = graph_.producer(first.id());
  const NodeId other = graph_.producer(second.id());
  if (!graph_.is_call(one) || &graph_.op(one) != &graph_.op(other) ||
      graph_.position(first.id()) != graph_.position(second.id()) ||
      (!has_inference(graph_.op(one)) && firing_.policy.rule != nullptr)) {
    return false;
  }
  if (depth == kDeepest) firing_.limit = kProofLimit;
  return depth < kDeepest && are_alike(Datum::list(graph_.arguments(one)),
                                       Datum::list(graph_.arguments(other)), depth + 1);
}

/// Whether one op lays out its result alike for either argument. A bias makes no difference.
bool LayoutEquality::are_alike(const Datum& a, const Datum& b, int depth) {
  if (a == b) return true;
  if (a.is_list() && b.is_list()) {
    return std::ranges::equal(a.items(), b.items(), [&](const Datum& x, const Datum& y) {
      return are_alike(x, y, depth);
    });
  }
  if (a.is_tensor() && b.is_tensor()) return holds_at(a, b, depth);
  const auto is_bias = [](const Datum& x) { return x.is_tensor() && x.type().rank() == 1; };
  return (a.is_none() && is_bias(b)) || (is_bias(a) && b.is_none());
}

/// The value whose strides have only been handed on, by calls of the firing.
Datum LayoutEquality::origin_of(Datum value) {
  while (delta_.takes_part(graph_.producer(value.id())) && graph_.position(value.id()) == 0) {
    const NodeId node = graph_.producer(value.id());
    const KeptLayout kept = kept_layout(graph_.op(node), graph_.arguments(node), value.type());
    if (kept.operand.is_none() || !is_of_class(kept.operand, kept.condition)) break;
    value = kept.operand;
  }
  return value;
}

bool LayoutEquality::is_of_class(Datum value, LayoutClass wanted) const {
  constexpr int kFarthest = 16;
  if (wanted == LayoutClass::Any) return true;
  for (int step = 0; step < kFarthest; ++step) {
    const NodeId node = graph_.producer(value.id());
    const Op& op = graph_.op(node);
    if (wanted == LayoutClass::Dense && value.type().strides_are_sure())
      return dense_order(value.type()).has_value();
    if (!graph_.is_call(node)) return false;
    if (layout_class(op, graph_.arguments(node)) >= wanted) return true;
    // Every class implies Dense, which is all that an op other than a norm asks.
    value = wanted == LayoutClass::Dense && is_permutation(graph_, node)
                ? graph_.arguments(node).front()
                : kept_layout(op, graph_.arguments(node), value.type()).operand;
    if (value.is_none()) return false;
  }
  firing_.limit = kProofLimit;
  return false;
}

}  // namespace reknit::engine
