#include "engine/rewrite/gate/form_check.h"

#include <algorithm>

#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

/// Whether a firing only moves a conversion. The new call is then pinned in its turn.
bool converts_again(const Graph& graph, const Firing& firing, NodeId conversion) {
  const Op& op = graph.op(conversion);
  const auto is_alike = [&](const Replacement& replacement) {
    NodeId node = graph.producer(replacement.new_value.id());
    while (firing.is_new(node) && &graph.op(node) != &op && graph.op(node).is(Trait::MayShare))
      node = graph.producer(graph.arguments(node).front().id());
    return firing.is_new(node) && &graph.op(node) == &op;
  };
  return op.is(Trait::Converts) && std::ranges::all_of(firing.replacements, is_alike);
}

/// Decomposition leaves these on the calls of some ops. They say nothing to a back end.
bool is_trace_of_dynamo(const Tags::value_type& tag) {
  return tag.first.starts_with("_torchdynamo_disable");
}

}  // namespace

void FormCheck::note_lowering() {
  for (const Tagging& tagging : firing_.tags) {
    if (lowering_keys_
            .try_emplace(tagging.key,
                         Lowering{firing_.policy.rule->set, firing_.policy.rule->decorators.phase})
            .second)
      forget();
  }
}

Decline FormCheck::check_match() const {
  if (!program_.pins.empty()) {
    if (Decline decline = check_pins()) return decline;
  }
  if (!program_.tags.empty()) {
    if (Decline decline = check_tags()) return decline;
  }
  return graph_.may_have(Trait::Quantization) ? check_quantization() : Decline();
}

[[gnu::noinline]] Decline FormCheck::check_pins() const {
  if (firing_.policy.lowering) return {};
  for (const NodeId node : firing_.matched) {
    const auto pin = program_.pins.find(node);
    if (pin == program_.pins.end()) continue;
    using enum Decline::Reason;
    switch (pin->second) {
      case Pin::InputCheck: return {.reason = InputCheck, .node = node};
      case Pin::OtherDtype: return {.reason = OtherDtype, .node = node};
      case Pin::Converts:
        // `cse` and `fold` keep what it does, and a user's rule knows its own dtypes.
        if (firing_.policy.rule == nullptr || firing_.policy.is_users()) break;
        // To an approximate rule, a cast is one more rounding.
        if (firing_.policy.rule->decorators.approx && graph_.op(node).is(Trait::Converts)) break;
        if (!converts_again(graph_, firing_, node)) return {.reason = Converts, .node = node};
    }
  }
  return {};
}

[[gnu::noinline]] void FormCheck::forget_changed(const Changes& changes) {
  for (const ValueId value : changes.relabeled) wide_.erase(graph_.producer(value));
  for (const UseId use : changes.rewired) {
    if (graph_.op(graph_.producer(graph_.use(use).value().id())).is(Trait::Quantization))
      wide_.erase(graph_.user(use));
  }
}

FormCheck::Form FormCheck::form_of(NodeId node) const {
  constexpr std::size_t kWide = 32;
  if (graph_.operands(node).size() + graph_.results(node).size() <= kWide || !graph_.is_live(node))
    return find_form(node);
  const auto known = wide_.find(node);
  return known != wide_.end() ? known->second : wide_[node] = find_form(node);
}

FormCheck::Form FormCheck::find_form(NodeId node) const {
  Form form;
  for (const Datum& result : program_.tags.empty() ? Arguments() : graph_.results(node)) {
    const auto tags = program_.tags.find(result.id());
    if (tags == program_.tags.end() || std::ranges::all_of(tags->second, is_trace_of_dynamo))
      continue;
    if (!form.tagged) form.tagged = result.id();
    for (const auto& [key, lowering] : lowering_keys_) {
      if (form.lowering_of == nullptr && tags->second.contains(key)) form.lowering_of = &lowering;
    }
  }
  if (graph_.op(node).is(Trait::Quantization)) form.quantizer = node;
  for (const Use& operand : graph_.operands(node)) {
    const NodeId producer = graph_.producer(operand.value().id());
    if (!form.quantizer && graph_.op(producer).is(Trait::Quantization)) form.quantizer = producer;
  }
  return form;
}

const Tags* FormCheck::tags_of(NodeId node) const {
  const ValueId tagged = form_of(node).tagged;
  return tagged ? &program_.tags.at(tagged) : nullptr;
}

/// A tag may stand for anything, such as a fused activation. A user's rule knows what theirs mean.
[[gnu::noinline]] Decline FormCheck::check_tags() const {
  const dsl::Rule* rule = firing_.policy.rule;
  const bool minds_tags = !firing_.policy.is_users() && !firing_.policy.lowering;
  const Tags* const first = tags_of(firing_.matched.front());
  const auto differs = [&](NodeId node) {
    const Tags* tags = tags_of(node);
    return tags != first && (tags == nullptr || first == nullptr || *tags != *first);
  };
  // The phases of a user's rules are written to work together.
  const auto is_open = [&](const Lowering& lowering) {
    return rule->set == lowering.set ||
           (firing_.policy.is_users() && rule->decorators.phase != lowering.phase);
  };
  NodeId previous;
  for (const NodeId node : firing_.matched) {
    if (std::exchange(previous, node) == node) continue;
    if (const Lowering* lowering = lowering_of(node);
        lowering != nullptr && rule != nullptr && !is_open(*lowering))
      return {.reason = Decline::Reason::Closed, .node = node};
    if (minds_tags && differs(node)) {
      return {.reason = Decline::Reason::TagsDiffer,
              .node = first != nullptr ? firing_.matched.front() : node};
    }
  }
  // Only a new value inherits them.
  for (const Replacement& replacement : firing_.replacements) {
    const NodeId node = graph_.producer(replacement.new_value.id());
    if (minds_tags && first != nullptr && !firing_.is_new(node) && differs(node))
      return {.reason = Decline::Reason::TagsDiffer, .node = firing_.matched.front()};
  }
  return {};
}

/// A quantizer gives each reader a dequantize of its own, and a back end takes the two with the
/// quantize behind them as one kernel.
[[gnu::noinline]] Decline FormCheck::check_quantization() const {
  if (firing_.policy.is_users() || firing_.replacements.empty()) return {};
  for (const NodeId node : firing_.matched) {
    if (const NodeId quantizer = form_of(node).quantizer)
      return {.reason = Decline::Reason::Quantized, .node = quantizer};
  }
  for (const Replacement& replacement : firing_.replacements) {
    for (const UseId use : graph_.uses(replacement.old_value.id())) {
      if (graph_.op(graph_.user(use)).is(Trait::Quantization))
        return {.reason = Decline::Reason::Quantized, .node = graph_.user(use)};
    }
  }
  return {};
}

/// Many kernels read memory as if it were contiguous. One that was matched has shown that it can
/// take another order.
[[gnu::noinline]] Decline FormCheck::check_dim_orders(std::span<const NodeId> calls) const {
  if (firing_.policy.is_users()) return {};
  for (const NodeId call : calls) {
    for (const Use& operand : graph_.operands(call)) {
      const Dims order = dim_order(operand.value().type());
      const auto took_the_order = [&](NodeId node) {
        return &graph_.op(node) == &graph_.op(call) &&
               std::ranges::any_of(graph_.operands(node), [&](const Use& other) {
                 return dim_order(other.value().type()) == order;
               });
      };
      if (!std::ranges::is_sorted(order) && std::ranges::none_of(firing_.matched, took_the_order))
        return {.reason = Decline::Reason::DimOrder, .op = &graph_.op(call)};
    }
  }
  return {};
}

}  // namespace reknit::engine
