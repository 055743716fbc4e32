#include "engine/rewrite/gate/gate.h"

#include <algorithm>
#include <array>
#include <cassert>

#include "engine/ops/effects.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

using Reason = Decline::Reason;

/// Memory with none of these facts may be shared, or cease to be, without anyone noticing.
constexpr unsigned kNoticed = AliasAnalysis::kEscapes | AliasAnalysis::kWritten |
                              AliasAnalysis::kObserved | AliasAnalysis::kReshaped |
                              AliasAnalysis::kPassed;

/// A rule reads dimensions by the recorded rank, and strides as they are recorded.
Decline check_facts(const Graph& graph, std::span<const NodeId> nodes) {
  const auto has_unsure_rank = [](const Datum& value) { return !value.type().rank_is_sure(); };
  NodeId previous;
  for (const NodeId node : nodes) {
    const Op& op = graph.op(node);
    if (std::exchange(previous, node) == node || graph.operands(node).empty()) continue;
    const Type& operand = graph.operands(node).front().value().type();
    if (op.is(Trait::SeesStrides) && !operand.strides_are_sure())
      return {.reason = Reason::UnknownStrides, .op = &op};
    if (operand.rank_is_sure() && !op.is(Trait::Squeezes)) continue;
    const auto counts_dims = [](const Parameter& parameter) {
      return parameter.role != Parameter::Role::Plain && parameter.role != Parameter::Role::Shape;
    };
    if (op.is(Trait::Squeezes) ? std::ranges::any_of(graph.results(node), has_unsure_rank)
                               : std::ranges::any_of(op.parameters, counts_dims)) {
      return {.reason = Reason::RankVaries, .op = &op};
    }
  }
  return {};
}

/// Type promotion is not associative: an int64 that meets a float16 before it meets a float32 is
/// rounded on the way, though the types at both ends agree.
Decline check_promotions(const Graph& graph, std::span<const NodeId> added,
                         std::span<const NodeId> matched) {
  for (const NodeId node : added) {
    const Op& op = graph.op(node);
    if (!op.is_any(Trait::Join, Trait::Pointwise)) continue;
    const DType dtype = graph.result(node).type().dtype;
    const auto is_rounded = [&](const Use& operand) {
      const Type& type = operand.value().type();
      return type.dtype != dtype && type.is_tensor() && category(type.dtype) == Category::Integer;
    };
    if (std::ranges::none_of(graph.operands(node), is_rounded) ||
        category(dtype) != Category::Floating || dtype == DType::Float64) {
      continue;
    }
    const auto has_dtype = [&](NodeId old) {
      return std::ranges::any_of(graph.results(old), [&](const Datum& result) {
        return result.is_tensor() && result.type().dtype == dtype;
      });
    };
    if (std::ranges::none_of(matched, has_dtype)) return {.reason = Reason::Rounds, .op = &op};
  }
  return {};
}

}  // namespace

Decline Gate::decide() {
  copied_.clear();
  repaired_.reason = Reason::None;
  if (Decline decline = check_dataflow()) return decline;
  if (hazards_.has_facts(kNoticed) || hazards_.has_trait(Trait::MayShare) ||
      autograd_.has_write_backs()) {
    if (Decline decline = check_memory()) return decline;
  }
  layout_.reset();
  if (hazards_.may_change_layout()) {
    if (Decline decline = check_layouts()) return decline;
  }
  if (hazards_.has_facts(AliasAnalysis::kEscapes) || program_.gradients == Gradients::Surely) {
    if (Decline decline = autograd_.check_outputs()) return decline;
  }
  if (repaired_ || (firing_.policy.cheaper && !added().empty())) {
    if (Decline decline = check_cost()) return decline;
  }
  return added().empty() ? Decline() : check_added();
}

Decline Gate::check_values() {
  if (Decline decline = check_replacements()) return decline;
  delta_.update();
  if (Decline decline = check_promotions(graph_, delta_.added(), firing_.matched)) return decline;
  for (const Replacement& replacement : firing_.replacements) {
    const NodeId node = graph_.producer(replacement.old_value.id());
    if (graph_.op(node).is(Trait::Random) && !is_pure(graph_.op(node), graph_.arguments(node)))
      return {.reason = Reason::Effect, .node = node};
  }
  return check_asserts();
}

bool Gate::admits_layouts(std::span<const Replacement> replacements, Relation relation) {
  firing_.start = graph_.checkpoint();
  firing_.matched.clear();
  firing_.replacements.clear();
  for (const Replacement& replacement : replacements) firing_.replacements.push_back(replacement);
  delta_.update();
  try {
    return !(relation == Relation::SameTensor ? layout_.follow(firing_, delta_)
                                              : layout_.run(firing_, delta_));
  } catch (const SizeError&) {
    return false;
  }
}

[[gnu::noinline]] Decline Gate::check_match_facts() const {
  return firing_.policy.rule != nullptr ? check_facts(graph_, firing_.matched) : Decline();
}

/// All that a copy cannot repair, and must not break.
Decline Gate::check_dataflow() {
  hazards_.gather(graph_, aliases_, firing_);
  const bool doubts_types =
      hazards_.has_unsure_rank() || hazards_.has_trait(Trait::SeesStrides, Trait::Squeezes);
  if (doubts_types) [[unlikely]] {
    if (Decline decline = check_match_facts()) return decline;
  }
  if (Decline decline = check_replacements()) return decline;
  delta_.update();
  if (doubts_types) [[unlikely]] {
    if (Decline decline = check_facts(graph_, added())) return decline;
  }
  if (Decline decline = check_promotions(graph_, added(), firing_.matched)) return decline;
  if (Decline decline = form_.check_match()) return decline;
  if (Decline decline = check_order()) return decline;
  dropped_writers_.clear();
  if (hazards_.has_trait(Trait::HasEffects) || !firing_.deleted.empty()) {
    if (Decline decline = check_effects()) return decline;
  }
  if (hazards_.has_facts(kNoticed)) {
    if (Decline decline = memory_.check_reads(position_)) return decline;
  }
  return aliases_.any_identified() ? autograd_.check_identities() : Decline();
}

[[gnu::always_inline]] inline Decline Gate::check_replacements() {
  PlainVector<Replacement>& all = firing_.replacements;
  const auto is_idle = [&](const Replacement& r) {
    return r.old_value.id() == r.new_value.id() || !graph_.is_used(r.old_value.id());
  };
  bool has_idle = false;
  for (const Replacement& replacement : all) {
    const auto& [old_value, new_value] = replacement;
    has_idle |= is_idle(replacement);
    if (firing_.is_new(old_value.id())) return {.reason = Reason::ReplacedTwice};
    const bool alike = &old_value.type() == &new_value.type() ||
                       interchangeable(old_value.type(), new_value.type());
    if (!alike && !firing_.policy.lowering) [[unlikely]] {
      if (Decline decline = check_facts(graph_, std::array{graph_.producer(new_value.id())}))
        return decline;
      return {.reason = Reason::Type, .old_value = old_value, .new_value = new_value};
    }
  }
  if (has_idle) [[unlikely]]
    all.truncate(std::ranges::remove_if(all, is_idle).begin() - all.begin());
  if (all.empty() && firing_.deleted.empty() && firing_.tags.empty())
    return {.reason = Reason::NoChange};
  return all.size() < 2 ? Decline() : check_distinct();
}

[[gnu::noinline]] Decline Gate::check_distinct() const {
  const PlainVector<Replacement>& all = firing_.replacements;
  std::vector<ValueId> replaced;
  replaced.reserve(all.size());
  for (const Replacement& replacement : all) replaced.push_back(replacement.old_value.id());
  std::ranges::sort(replaced);
  const auto is_replaced = [&](const Replacement& r) {
    return std::ranges::binary_search(replaced, r.new_value.id());
  };
  if (std::ranges::adjacent_find(replaced) != replaced.end() ||
      std::ranges::any_of(all, is_replaced)) {
    return {.reason = Reason::ReplacedTwice};
  }
  return {};
}

/// New nodes go where the first replaced value was made, or else right after their last operand.
[[gnu::always_inline]] inline Decline Gate::check_order() {
  NodeId first = firing_.replacements.empty() ? firing_.matched.front() : NodeId();
  for (const Replacement& replacement : firing_.replacements) {
    const NodeId producer = graph_.producer(replacement.old_value.id());
    if (!first || graph_.precedes(producer, first)) first = producer;
  }
  NodeId position = first;
  const auto wait_for = [&](ValueId value) {
    if (!firing_.is_new(value) && !graph_.precedes(graph_.producer(value), position)) [[unlikely]]
      position = graph_.next(graph_.producer(value));
  };
  for (const NodeId node : delta_.added()) {
    for (const Use& operand : graph_.operands(node)) wait_for(operand.value().id());
  }
  for (const Replacement& replacement : firing_.replacements) wait_for(replacement.new_value.id());
  if (!graph_.is_call(position) && graph_.next(position))
    wait_for(graph_.block(graph_.block_of(position)).inputs.back());
  position_ = position;
  order_.reset();
  return position == first ? Decline() : order_.check(position);
}

Decline Gate::check_asserts() const {
  for (const NodeId node : firing_.deleted) {
    if (!graph_.op(node).is(Trait::Assertion)) return {.reason = Reason::Effect, .node = node};
    if (!firing_.policy.lowering &&
        !proved(assertion_holds(graph_.op(node), graph_.arguments(node)))) {
      return {.reason = Reason::AssertNotProved, .node = node};
    }
  }
  return {};
}

[[gnu::noinline]] Decline Gate::check_effects() {
  if (Decline decline = check_asserts()) return decline;
  if (firing_.replacements.empty()) return {};
  for (const NodeId node : firing_.matched) {
    if (!graph_.op(node).is(Trait::Mutating)) continue;
    const bool fills = fills_buffers(graph_, node);
    if (!fills && !is_in_place(graph_, node)) continue;
    if (Decline decline = fills ? memory_.check_filled(node) : memory_.check_private(node))
      return decline;
    dropped_writers_.push_back(node);
  }
  for (const Replacement& replacement : firing_.replacements) {
    const NodeId node = graph_.producer(replacement.old_value.id());
    if (!graph_.is_call(node) || is_pure(graph_.op(node), graph_.arguments(node))) continue;
    if (std::ranges::count(dropped_writers_, node) == 0)
      return {.reason = Reason::Effect, .node = node};
  }
  return {};
}

[[gnu::noinline]] Decline Gate::check_memory() {
  for (Replacement& replacement : firing_.replacements) {
    if (Decline decline = memory_.check_borrowed_type(replacement)) return decline;
    const Decline fault = check_sharing(replacement);
    if (!fault) continue;
    if (!repair_with_copy(replacement, fault)) return fault;
    if (check_sharing(replacement)) return fault;
  }
  return {};
}

[[gnu::noinline]] Decline Gate::check_layouts() {
  while (const auto conflict = layout_.run(firing_, delta_)) {
    const Decline fault{.reason = Reason::Layout, .node = conflict->user};
    Replacement& replacement = firing_.replacements[conflict->replacement];
    if (!interchangeable(replacement.old_value.type(), replacement.new_value.type()))
      return {.reason = Reason::UserUntyped, .node = conflict->user};
    if (!repair_with_copy(replacement, fault) || check_sharing(replacement)) return fault;
  }
  return {};
}

Decline Gate::check_sharing(const Replacement& replacement) {
  if (hazards_.has_facts(kNoticed)) {
    if (Decline decline = memory_.check_sharing(replacement)) return decline;
  }
  return autograd_.check_writes(replacement);
}

/// Where only the strides are in doubt, `contiguous` copies nothing if they are as recorded.
Datum Gate::copy_for(const Replacement& replacement, const Decline& fault) {
  const auto& [old_value, new_value] = replacement;
  const bool may_share =
      (aliases_.facts(old_value.id()) & ~unsigned{AliasAnalysis::kPassed}) == 0 ||
      (firing_.is_new(new_value.id()) && new_value.type().stride_certainty == Certainty::Guessed);
  if (fault.reason == Reason::Layout && may_share && !new_value.type().strides_are_sure() &&
      proved(is_contiguous(old_value.type()) & is_contiguous(new_value.type()))) {
    return builder_.call("aten.contiguous.default", {new_value});
  }
  return builder_.copy_as(new_value, old_value.type());
}

bool Gate::repair_with_copy(Replacement& replacement, const Decline& fault) {
  constexpr std::size_t kMostCopies = 16;  // Each has the whole firing looked at again.
  const auto& [old_value, new_value] = replacement;
  if (std::ranges::count(copied_, old_value, &Replacement::old_value) != 0) return false;
  if (copied_.size() == kMostCopies) {
    firing_.limit = "on the copies that repair one firing";
    return false;
  }
  if (!old_value.is_tensor() || !interchangeable(old_value.type(), new_value.type())) return false;
  const Datum copy = copy_for(replacement, fault);
  if (!copy.is_bound() || copy == old_value) return false;
  copied_.push_back(replacement);
  replacement.new_value = copy;
  if (!repaired_) repaired_ = fault;
  return !check_dataflow();
}

[[gnu::noinline]] Decline Gate::check_cost() {
  const Movement added = delta_.cost_added();
  if (!repaired_ && added.bytes == 0) return {};
  const Movement removed = delta_.cost_removed();
  const bool copies_no_more = proved(at_most(added.bytes, removed.bytes));
  // A lowering must happen whatever it costs.
  if (repaired_ && firing_.policy.lowering && !firing_.policy.cheaper) return {};
  if (repaired_) {
    if (copies_no_more && (firing_.has_open_strides || added.nodes < removed.nodes ||
                           added.join_operands < removed.join_operands))
      return {};
    repaired_.repair_costs_more = true;
    return repaired_;
  }
  if (copies_no_more) return {};
  return {.reason = Reason::CopiesMore,
          .old_value = Datum::of(removed.bytes),
          .new_value = Datum::of(added.bytes)};
}

/// It comes last, since it may compute weights.
Decline Gate::check_added() {
  constant_.clear();
  varying_.clear();
  const auto is_constant = [&](const Use& operand) {
    const ValueId value = operand.value().id();
    return firing_.is_new(value) ? std::ranges::binary_search(constant_, graph_.producer(value))
                                 : constants_.is_constant(value);
  };
  for (const NodeId node : delta_.added()) {
    const bool folds = std::ranges::all_of(graph_.operands(node), is_constant);
    (folds ? constant_ : varying_).push_back(node);
  }
  if (program_.dialect.fixed_dim_orders) {
    if (Decline decline =
            form_.check_dim_orders(firing_.policy.expects_folding ? varying_ : added()))
      return decline;
  }
  return weights_ && !constant_.empty() ? weights_->check(program_, firing_, constant_, varying_)
                                        : Decline();
}

}  // namespace reknit::engine
