#include "engine/rewrite/layout_check.h"

#include <algorithm>

#include "engine/ops/effects.h"
#include "engine/ops/inference.h"
#include "engine/ops/strides.h"

namespace reknit::engine {
namespace {

/// Beyond this, a change is taken to matter. That bounds what a declined firing can cost.
constexpr std::size_t kMostNodesRetyped = 4096;

bool same_format(const Type& a, const Type& b) {
  const std::optional<MemoryFormat> format = suggested_format(a);
  return format && format == suggested_format(b);
}

/// Whether a user is sure to ignore the change, judged without a look at its other operands, of
/// which a join may have very many.
bool is_indifferent(const Graph& graph, NodeId user, const Type& before, const Type& after) {
  const Op& op = graph.op(user);
  if (op.is(Trait::Join)) {
    const std::size_t rank = graph.result(user).type().rank();
    const bool has_formats = rank == 4 || rank == 5;
    return !has_formats || (rank == before.rank() && same_format(before, after));
  }
  return layout_need(op) == LayoutNeed::Nothing &&
         aliasing(op, graph.arguments(user)) == Aliasing::Fresh && !has_inference(op);
}

bool meets_need(LayoutNeed need, const Type& before, const Type& after) {
  if (need == LayoutNeed::Nothing || std::ranges::equal(before.strides, after.strides)) return true;
  return same_format(before, after) && (need == LayoutNeed::Format || same_steps(before, after));
}

}  // namespace

bool same_layout(const Type& a, const Type& b) {
  return &a == &b || (a.offset == b.offset && std::ranges::equal(a.strides, b.strides));
}

std::optional<LayoutCheck::Objection> LayoutCheck::run(const Firing& firing, Turnover& turnover) {
  if (!changes_.empty()) changes_ = {};
  pending_.clear();
  reset();
  objection_.reset();
  for (std::size_t i = 0; i < firing.replacements.size(); ++i) {
    const auto& [old_value, new_value] = firing.replacements[i];
    if (same_layout(old_value.type(), new_value.type())) continue;
    if (!interchangeable(old_value.type(), new_value.type())) continue;
    if (!change(old_value, {&new_value.type(), i}, turnover)) return objection_;
  }
  const auto later = [&](NodeId a, NodeId b) { return graph_.precedes(b, a); };
  std::size_t retyped_nodes = 0;
  for (NodeId last; !pending_.empty();) {
    std::ranges::pop_heap(pending_, later);
    const NodeId user = pending_.back();
    pending_.pop_back();
    if (std::exchange(last, user) == user) continue;
    const std::size_t known = retypings_.size();
    if (!revisit(user, turnover)) break;
    if (retypings_.size() > known && ++retyped_nodes > kMostNodesRetyped) {
      object(user, changes_.at(retypings_.back().value).replacement);
      break;
    }
  }
  return objection_;
}

bool LayoutCheck::object(NodeId user, std::size_t replacement) {
  objection_ = {user, replacement};
  return false;
}

bool LayoutCheck::change(const Datum& value, Change change, Turnover& turnover) {
  for (const UseId use : graph_.uses(value.id())) {
    const NodeId user = graph_.user(use);
    if (!graph_.is_call(user)) {
      if (!suits_output(use, value.type(), *change.type)) return object(user, change.replacement);
    } else if (!is_indifferent(graph_, user, value.type(), *change.type) &&
               !turnover.is_removed(user)) {
      pending_.push_back(user);
      std::ranges::push_heap(pending_, [&](NodeId a, NodeId b) { return graph_.precedes(b, a); });
    }
  }
  changes_.insert_or_assign(value.id(), change);
  return true;
}

bool LayoutCheck::suits_output(UseId use, const Type& before, const Type& after) const {
  // The call that holds a subgraph passes its outputs on to ops of any kind.
  if (graph_.block_of(graph_.user(use)) != Graph::kMain)
    return meets_need(LayoutNeed::Strides, before, after);
  return same_steps(before, after) ||
         (relax_strides_ && (!may_overlap(after) || may_overlap(before)));
}

Datum LayoutCheck::substitute(const Datum& argument) {
  if (argument.is_value()) {
    const auto found = changes_.find(argument.id());
    return found == changes_.end() ? argument : Datum::value(argument.id(), found->second.type);
  }
  if (!argument.is_list() || std::ranges::all_of(argument.items(), &Datum::is_number))
    return argument;
  const std::span<Datum> items = scratch_.copy(argument.items());
  for (Datum& item : items) item = substitute(item);
  return Datum::list(items);
}

bool LayoutCheck::revisit(NodeId user, Turnover& turnover) {
  const Op& op = graph_.op(user);
  std::size_t blame = 0;
  bool needs_met = true;
  for (const Use& operand : graph_.operands(user)) {
    const auto found = changes_.find(operand.value().id());
    if (found == changes_.end()) continue;
    const bool met = meets_need(layout_need(op), operand.value().type(), *found->second.type);
    if (needs_met) blame = found->second.replacement;
    needs_met = needs_met && met;
  }

  scratch_.clear();
  const Arguments before = graph_.arguments(user);
  const Arguments after = substitute(Datum::list(before)).items();
  // A `reshape` that began or ceased to copy would change who shares memory, and the cost.
  const Aliasing sharing = aliasing(op, after);
  if (sharing != aliasing(op, before) || (sharing == Aliasing::Maybe && !needs_met))
    return object(user, blame);

  const Inference inference = infer(op, after, program_.types, inferred_);
  if (inference == Inference::Invalid) return object(user, blame);
  const auto fits = [](const Type* type, const Datum& result) {
    return interchangeable(*type, result.type());
  };
  const bool known = inference == Inference::Known && !op.is(Trait::Assertion) &&
                     std::ranges::equal(inferred_, graph_.results(user), fits);
  if (!known) return needs_met || object(user, blame);
  return adopt_results(user, blame, turnover);
}

bool LayoutCheck::adopt_results(NodeId user, std::size_t replacement, Turnover& turnover) {
  const Arguments results = graph_.results(user);
  // Random numbers are drawn in the order of memory.
  const bool draws =
      graph_.op(user).is(Trait::Random) && !is_pure(graph_.op(user), graph_.arguments(user));
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (same_layout(*inferred_[i], results[i].type())) continue;
    const bool observed = (storages_.facts(results[i].id()) & Storages::kObserved) != 0;
    if ((draws || observed) && !same_steps(*inferred_[i], results[i].type()))
      return object(user, replacement);
    Type updated = results[i].type();
    updated.strides = inferred_[i]->strides;
    updated.offset = inferred_[i]->offset;
    retypings_.push_back({results[i].id(), program_.types.intern(updated)});
    if (!change(results[i], {retypings_.back().type, replacement}, turnover)) return false;
  }
  return true;
}

}  // namespace reknit::engine
