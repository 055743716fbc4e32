#include "engine/rewrite/gate/layout_check.h"

#include <algorithm>
#include <functional>

#include "engine/ops/effects.h"
#include "engine/ops/infer/doubts.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/infer/layout_flow.h"
#include "engine/ops/semantics.h"
#include "engine/rewrite/gate/layout_equality.h"
#include "engine/rewrite/gate/settled_strides.h"
#include "engine/types/shapes.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

struct Later {
  bool operator()(NodeId a, NodeId b) const { return graph.precedes(b, a); }
  const Graph& graph;
};

bool same_knowledge(const Type& a, const Type& b) {
  return &a == &b || (a.stride_certainty == b.stride_certainty && same_layout(a, b));
}

bool same_format(const Type& a, const Type& b) {
  const std::optional<MemoryFormat> format = suggested_format(a);
  return format && format == suggested_format(b);
}

/// Whether a user is sure to ignore the change, judged without a look at its other operands, of
/// which a join may have very many.
bool is_indifferent(const Graph& graph, NodeId user, const Type& before, const Type& after) {
  const Op& op = graph.op(user);
  if (op.is(Trait::Join)) {
    const auto has_formats = [](std::size_t rank) { return rank == 4 || rank == 5; };
    const std::size_t rank = graph.result(user).type().rank();
    return (!has_formats(rank) && !has_formats(before.rank())) ||
           (rank == before.rank() && same_format(before, after) &&
            before.stride_certainty == after.stride_certainty);
  }
  return layout_need(op) == LayoutNeed::Nothing &&
         aliasing(op, graph.arguments(user)) == Aliasing::Fresh && !has_inference(op);
}

bool meets_need(LayoutNeed need, const Type& before, const Type& after) {
  if (need == LayoutNeed::Nothing || std::ranges::equal(before.strides, after.strides)) return true;
  return same_format(before, after) && (need == LayoutNeed::Format || same_steps(before, after));
}

/// PyTorch writes a stride as `n` or as `Max(1, n)`. They differ only in a view of an empty tensor.
bool same_unless_empty(const Type& a, const Type& b) {
  Sizes known = copy_of(a.sizes);
  std::ranges::copy_if(a.strides, std::back_inserter(known), std::not_fn(&Size::is_static));
  return std::ranges::equal(a.strides, b.strides, [&](Size x, Size y) {
    return assuming_elements(x, shape_of(known)) == assuming_elements(y, shape_of(known));
  });
}

bool is_surely_reordered(const Type& before, const Type& after) {
  return before.strides_are_sure() && after.strides_are_sure() &&
         (suggested_format(before) != suggested_format(after) ||
          (!same_steps(before, after) && dim_order(before) != dim_order(after)));
}

}  // namespace

bool same_layout(const Type& a, const Type& b) {
  return &a == &b || (a.offset == b.offset && std::ranges::equal(a.strides, b.strides));
}

std::optional<LayoutCheck::LayoutConflict> LayoutCheck::run(const Firing& firing,
                                                            NodeDelta& delta) {
  // Where dim orders are fixed, it is for lowerings to choose them.
  if (program_.dialect.fixed_dim_orders && firing.policy.lowering) return follow(firing, delta);
  std::optional<LayoutConflict> open;  // It stands unless sure strides reach all who need them.
  for (std::size_t i = 0; i < firing.replacements.size(); ++i) {
    const auto& [old_value, new_value] = firing.replacements[i];
    if (program_.dialect.fixed_dim_orders && interchangeable(old_value.type(), new_value.type()) &&
        dim_order(old_value.type()) != dim_order(new_value.type())) {
      return LayoutConflict{graph_.user(*graph_.uses(old_value.id()).begin()), i};
    }
    if (const NodeId user = unknown_strides_matter(firing.replacements[i], firing, delta)) {
      open = {user, i};
      const bool settles = old_value.type().stride_certainty == Certainty::Recorded &&
                           new_value.type().strides_are_sure();
      if (!settles || !only_raises(graph_, aliases_, user)) return open;
    }
  }
  if (follow(firing, delta) || !open) return conflict_;

  const auto will_be_sure = [&](const Datum& value) {
    const auto found = changes_.find(value.id());
    return (found != changes_.end() ? *found->second.type : value.type()).strides_are_sure();
  };
  const auto is_unsettled = [&](const auto& entry) {
    return !graph_.type(entry.first).strides_are_sure() &&
           unsettled_user(graph_, aliases_, demand_, delta, entry.first, will_be_sure);
  };
  return std::ranges::any_of(changes_, is_unsettled) ? open : std::nullopt;
}

NodeId LayoutCheck::unknown_strides_matter(const Replacement& replacement, const Firing& firing,
                                           NodeDelta& delta) {
  const auto& [old_value, new_value] = replacement;
  const Certainty certainty =
      std::max(old_value.type().stride_certainty, new_value.type().stride_certainty);
  if (certainty == Certainty::Sure || !interchangeable(old_value.type(), new_value.type()))
    return {};
  LayoutDemand::Demand demand = demand_.of(old_value.id());
  if (demand.call && delta.is_removed(demand.call))
    demand = demand_.without(old_value.id(), [&](NodeId node) { return delta.is_removed(node); });
  auto [user, output] = demand;
  if (!user && certainty == Certainty::Guessed && !relax_strides_) user = output;
  // A value stands for itself where only a layout is tried.
  const bool is_same = user && old_value != new_value &&
                       LayoutEquality(graph_, aliases_, firing, delta).holds(old_value, new_value);
  return is_same ? NodeId() : user;
}

std::optional<LayoutCheck::LayoutConflict> LayoutCheck::follow(const Firing& firing,
                                                               NodeDelta& delta) {
  reset();
  is_lowering_ = firing.policy.lowering;
  for (std::size_t i = 0; i < firing.replacements.size(); ++i) {
    const auto& [old_value, new_value] = firing.replacements[i];
    // Where a tensor takes the place of a number, the calls no longer fit their ops.
    const bool changes = interchangeable(old_value.type(), new_value.type())
                             ? !same_knowledge(old_value.type(), new_value.type())
                             : is_lowering_ && old_value.is_tensor() && new_value.is_tensor();
    if (!changes) continue;
    if (!change(old_value, {&new_value.type(), i}, delta)) return conflict_;
  }
  if (!pending_.empty()) follow_pending(delta);
  return conflict_;
}

[[gnu::noinline]] void LayoutCheck::clear() {
  constexpr std::size_t kWorthKeeping = 64;  // Buckets, each of which `clear` visits.
  changes_.bucket_count() > kWorthKeeping ? void(changes_ = decltype(changes_)())
                                          : changes_.clear();
  pending_.clear();
  frontier_ = 0;
  retypings_.clear();
  open_views_.clear();
  conflict_.reset();
}

void LayoutCheck::follow_pending(NodeDelta& delta) {
  constexpr std::size_t kShortWalk =
      32;  // It is not worth remembering, and has not left the match.
  std::vector<std::uint64_t> frontiers;
  NodeId last;
  for (std::size_t steps = 0; !pending_.empty() && !conflict_; ++steps) {
    const Pending next = pending_.front();
    if (steps >= kShortWalk && next.user != last) {
      const auto known = doomed_.find(frontiers.emplace_back(frontier_));
      if (known != doomed_.end() && graph_.is_live(known->second)) {
        object(known->second, next.replacement);
        break;
      }
    }
    std::ranges::pop_heap(pending_, Later{graph_}, &Pending::user);
    pending_.pop_back();
    frontier_ -= next.hash;
    if (std::exchange(last, next.user) != next.user) revisit(next.user, delta);
  }
  if (!conflict_) return;
  for (const std::uint64_t frontier : frontiers) doomed_[frontier] = conflict_->user;
}

bool LayoutCheck::object(NodeId user, std::size_t replacement) {
  conflict_ = {user, replacement};
  return false;
}

bool LayoutCheck::change(const Datum& value, Change change, NodeDelta& delta) {
  changes_.insert_or_assign(value.id(), change);
  const bool is_alike = !is_lowering_ || interchangeable(value.type(), *change.type);
  for (const UseId use : graph_.uses(value.id())) {
    const NodeId user = graph_.user(use);
    if (!graph_.is_call(user)) {
      if (!suits_output(use, value.type(), *change.type)) return object(user, change.replacement);
    } else if ((!is_alike || !is_indifferent(graph_, user, value.type(), *change.type)) &&
               !delta.is_removed(user)) {
      const std::uint64_t hash = mix(Scatter()(use), Scatter()(change.type));
      pending_.push_back({user, static_cast<std::uint32_t>(change.replacement), hash});
      std::ranges::push_heap(pending_, Later{graph_}, &Pending::user);
      frontier_ += hash;
    }
  }
  return true;
}

bool LayoutCheck::suits_output(UseId use, const Type& before, const Type& after) const {
  // The call that holds a subgraph passes its outputs on to ops of any kind.
  if (graph_.block_of(graph_.user(use)) != Graph::kMain)
    return interchangeable(before, after) && meets_need(LayoutNeed::Strides, before, after);
  if (is_lowering_) {
    const auto position =
        static_cast<std::size_t>(graph_.use(use).argument - graph_.outputs(Graph::kMain).data());
    const bool is_users = program_.signature.outputs[position].kind == Output::Kind::User;
    if (!interchangeable(before, after)) return is_users;
    if (is_users && program_.dialect.fixed_dim_orders) return true;
  }
  return same_steps(before, after) || same_unless_empty(before, after) ||
         (relax_strides_ && (!may_overlap(after) || may_overlap(before)));
}

/// One guess at the format of a convolution is as good as another, if nothing depends on it.
bool LayoutCheck::is_idle_guess(const Datum& result) {
  if (result.type().stride_certainty != Certainty::Guessed) return false;
  const LayoutDemand::Demand demand = demand_.of(result.id());
  return !demand.call && !demand.output;
}

Datum LayoutCheck::as_changed(const Datum& leaf) const {
  const auto found = leaf.is_value() ? changes_.find(leaf.id()) : changes_.end();
  return found == changes_.end() ? leaf : Datum::value(leaf.id(), found->second.type);
}

bool LayoutCheck::revisit(NodeId user, NodeDelta& delta) {
  const Op& op = graph_.op(user);
  std::size_t blame = 0;
  bool needs_met = true;
  bool is_alike = true;
  for (const Use& operand : graph_.operands(user)) {
    const auto found = changes_.find(operand.value().id());
    if (found == changes_.end()) continue;
    if (is_lowering_ && !interchangeable(operand.value().type(), *found->second.type)) {
      is_alike = needs_met = false;
      blame = found->second.replacement;
      continue;
    }
    const bool met = meets_need(layout_need(op), operand.value().type(), *found->second.type);
    if (needs_met) blame = found->second.replacement;
    needs_met = needs_met && met;
  }

  scratch_.clear();
  const Arguments before = graph_.arguments(user);
  const Arguments after =
      map_leaves(before, scratch_, [&](const Datum& leaf) { return as_changed(leaf); });
  if (!is_alike || (is_lowering_ && program_.dialect.fixed_dim_orders))
    return retype(user, after, is_alike, blame, delta);
  // A `reshape` that began or ceased to copy would change who shares memory, and the cost.
  const Aliasing sharing = recorded_aliasing(op, after);
  if (sharing != recorded_aliasing(op, before) || (sharing == Aliasing::Maybe && !needs_met) ||
      !may_share_otherwise(user, after)) {
    return object(user, blame);
  }

  const bool guesses =
      op.semantics->layout_rule == LayoutRule::Formatted && is_idle_guess(graph_.result(user));
  // Whether the sizes of operands fit together does not depend on their strides.
  const bool is_valid =
      needs_met || (op.is_any(Trait::Join, Trait::Pointwise) && !op.is(Trait::Mutating));
  const Inference inference = infer(op, after, program_.types, inferred_,
                                    {.presumes_valid = is_valid, .guesses_strides = guesses});
  if (inference == Inference::Invalid) return object(user, blame);
  const auto fits = [](const Type* type, const Datum& result) {
    return interchangeable(*type, result.type());
  };
  const bool known = inference == Inference::Known && !op.is(Trait::Assertion) &&
                     std::ranges::equal(inferred_, graph_.results(user), fits);
  if (!known && !needs_met) return object(user, blame);
  if (!known) keep_types(user, after);
  return known && tips_a_layout(user) ? object(user, blame) : adopt_results(user, blame, delta);
}

/// In place of inference: the recorded types, with the doubts of the new operands.
[[gnu::noinline]] void LayoutCheck::keep_types(NodeId user, Arguments after) {
  inferred_.clear();
  for (const Datum& result : graph_.results(user)) {
    Type type = with_doubts(graph_.op(user), after, inferred_.size(), result.type());
    type.stride_certainty = std::max(type.stride_certainty, result.type().stride_certainty);
    inferred_.push_back(result.is_tensor() ? program_.types.intern(type) : &result.type());
  }
}

/// Sure strides in another order may tip a layout that also depends on strides that are unknown.
bool LayoutCheck::tips_a_layout(NodeId user) {
  for (std::size_t i = 0; i < inferred_.size(); ++i) {
    const Datum& result = graph_.results(user)[i];
    if (result.type().strides_are_sure() && inferred_[i]->strides_are_sure()) continue;
    bool tips = false;
    for_each_layout_source(
        graph_.op(user), graph_.arguments(user), result.type(), [&](const Datum& source) {
          const auto found = changes_.find(source.id());
          tips |=
              found != changes_.end() && is_surely_reordered(source.type(), *found->second.type);
        });
    if (tips && demand_.of(result.id()).call) return true;
  }
  return false;
}

/// A call that PyTorch would now reject has no type to get wrong. It awaits a lowering of its own.
[[gnu::noinline]] bool LayoutCheck::retype(NodeId user, Arguments after, bool only_strides,
                                           std::size_t replacement, NodeDelta& delta) {
  const Op& op = graph_.op(user);
  const Arguments results = graph_.results(user);
  if (op.returns.empty() && !op.is(Trait::Opaque)) return true;
  const Inference inference = builder_.infer_types(op, after, inferred_);
  if (inference == Inference::Invalid || (inference == Inference::Unknown && only_strides))
    return true;
  const bool shares_alike = aliasing(op, after) == aliasing(op, graph_.arguments(user));
  if (inference == Inference::Unknown || inferred_.size() != results.size() ||
      (!shares_alike && !may_share_anew(user, after)))
    return object(user, replacement);
  for (std::size_t i = 0; i < results.size(); ++i) {
    Type type = *inferred_[i];
    if (only_strides && !interchangeable(type, results[i].type())) continue;
    type.requires_grad =
        results[i].type().requires_grad && category(type.dtype) >= Category::Floating;
    const Type* updated = program_.types.intern(type);
    if (updated == &results[i].type() || results[i].type().kind == Type::Kind::None) continue;
    retypings_.push_back({results[i].id(), updated});
    if (!change(results[i], {updated, replacement}, delta)) return false;
  }
  return true;
}

/// Whether it does no harm if a conversion begins or ceases to copy.
bool LayoutCheck::may_share_anew(NodeId user, Arguments after) {
  const unsigned facts =
      aliases_.facts(graph_.result(user).id()) | aliases_.facts(after.front().id());
  open_views_.push_back(user);
  return (facts & (AliasAnalysis::kWritten | AliasAnalysis::kObserved)) == 0;
}

/// Whether it does no harm if unknown strides now decide between a view and a copy.
bool LayoutCheck::may_share_otherwise(NodeId user, Arguments after) {
  const Op& op = graph_.op(user);
  const Aliasing before = aliasing(op, graph_.arguments(user));
  if (before == Aliasing::Maybe || aliasing(op, after) != Aliasing::Maybe) return true;
  const unsigned own = aliases_.facts(graph_.result(user).id());
  const unsigned facts = own | aliases_.facts(after.front().id());
  if ((facts & (AliasAnalysis::kWritten | AliasAnalysis::kObserved)) != 0) return false;
  open_views_.push_back(user);
  return before == Aliasing::View || (own & AliasAnalysis::kEscapes) == 0;
}

bool LayoutCheck::adopt_results(NodeId user, std::size_t replacement, NodeDelta& delta) {
  const Arguments results = graph_.results(user);
  // Random numbers are drawn in the order of memory.
  const bool draws =
      graph_.op(user).is(Trait::Random) && !is_pure(graph_.op(user), graph_.arguments(user));
  for (std::size_t i = 0; i < results.size(); ++i) {
    // Where the fake kernel and the real one disagree, the record stays the fake's.
    const bool is_disputed = results[i].type().stride_certainty == Certainty::Guessed &&
                             inferred_[i]->stride_certainty != Certainty::Guessed;
    if (is_disputed || same_knowledge(*inferred_[i], results[i].type())) continue;
    const bool observed = (aliases_.facts(results[i].id()) & AliasAnalysis::kObserved) != 0;
    if ((draws || observed) && !same_steps(*inferred_[i], results[i].type()))
      return object(user, replacement);
    Type updated = results[i].type();
    updated.strides = inferred_[i]->strides;
    updated.stride_certainty = inferred_[i]->stride_certainty;
    updated.offset = inferred_[i]->offset;
    retypings_.push_back({results[i].id(), program_.types.intern(updated)});
    if (!change(results[i], {retypings_.back().type, replacement}, delta)) return false;
  }
  return true;
}

}  // namespace reknit::engine
