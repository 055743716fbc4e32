#include "engine/rewrite/gate/memory_check.h"

#include <algorithm>

#include "engine/analysis/control_flow_uses.h"
#include "engine/ops/effects.h"
#include "engine/ops/infer/inference.h"
#include "engine/rewrite/gate/layout_check.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

using Reason = Decline::Reason;

Aliasing aliasing_of(const Graph& graph, NodeId node) {
  return graph.is_call(node) ? aliasing(graph.op(node), graph.arguments(node)) : Aliasing::Maybe;
}

bool reads_data(const Graph& graph, NodeId node) {
  const Op& op = graph.op(node);
  if (op.is(Trait::Mutating) || !graph.is_call(node)) return true;
  return !op.is(Trait::ReadsNoData) && aliasing_of(graph, node) != Aliasing::View;
}

/// Whether a rule may rely on what memory holds when the call runs. `zeros_like` reads nothing, but
/// its result is all zeros only until the next write.
bool fixes_contents(const Graph& graph, NodeId node) {
  return reads_data(graph, node) || (aliasing_of(graph, node) != Aliasing::View &&
                                     std::ranges::any_of(graph.results(node), &Datum::is_tensor));
}

bool writes_to(const Graph& graph, NodeId node, const Datum& value) {
  bool found = false;
  for_each_written(graph, node, [&](const Datum& written) { found = found || written == value; });
  return found;
}

template <class Key>
bool occurs_twice(const std::vector<Key>& sorted, Key value) {
  return std::ranges::equal_range(sorted, value).size() > 1;
}

/// The inputs of a subgraph may be views of one another.
bool may_share(const Graph& graph, const AliasAnalysis& aliases, ValueId a, ValueId b) {
  return aliases.class_of(a) == aliases.class_of(b) ||
         (graph.block_of(graph.producer(a)) != Graph::kMain &&
          (aliases.facts(a) & aliases.facts(b) & AliasAnalysis::kExternal) != 0);
}

}  // namespace

NodeId MemoryCheck::next_write(ValueId value, NodeId from) {
  return aliases_.next_write(value, from, [&](NodeId writer) { return delta_.is_removed(writer); });
}

ClassId MemoryCheck::class_of(ValueId storage) const {
  return firing_.is_new(storage) ? ClassId(storage.index()) : aliases_.class_of(storage);
}

void MemoryCheck::list_storages() {
  old_storages_.clear();
  new_storages_.clear();
  if (firing_.replacements.size() < 2) return;
  for (const auto& [old_value, new_value] : firing_.replacements) {
    old_storages_.push_back(aliases_.storage_of(old_value.id()));
    any_storage(new_value.id(), [&](ValueId storage) {
      new_storages_.push_back(class_of(storage));
      return false;
    });
  }
  std::ranges::sort(old_storages_);
  std::ranges::sort(new_storages_);
}

[[gnu::noinline]] Decline MemoryCheck::check_reads(NodeId position) {
  list_storages();
  position_ = position;
  reads_.reset();
  if (!aliases_.any_writes() || firing_.replacements.empty()) return {};
  for (const PlainVector<NodeId>* nodes : {&firing_.matched, &delta_.added()}) {
    for (const NodeId node : *nodes) {
      if (Decline decline = check_operands(node)) return decline;
    }
  }
  return {};
}

MemoryCheck::Reads MemoryCheck::reads() {
  if (reads_) return *reads_;
  Reads found{position_};
  for (const NodeId node : firing_.matched) {
    if (!fixes_contents(graph_, node)) continue;
    if (!found.last) found.last = position_;
    if (graph_.precedes(node, found.first)) found.first = node;
    if (graph_.precedes(found.last, node)) found.last = node;
  }
  return reads_.emplace(found);
}

bool MemoryCheck::is_among_reads(NodeId writer) {
  const auto [first, last] = reads();
  return writer && last && !graph_.precedes(writer, first) && !graph_.precedes(last, writer);
}

Decline MemoryCheck::check_operands(NodeId node) {
  // A wide join takes part in a firing for each of its readers, and its nearest writes mostly tell.
  if (graph_.operands(node).size() > AliasAnalysis::kManyOperands && !firing_.is_new(node) &&
      fixes_contents(graph_, node)) {
    const auto [before, after, reshapes] = aliases_.writes_around(node);
    const NodeId writer = is_among_reads(before) ? before : after;
    if (!reshapes && !is_among_reads(writer)) return {};
    if (!reshapes && !delta_.is_removed(writer))
      return {.reason = Reason::ReadCrossesWrite, .node = writer};
  }
  for (const Use& operand : graph_.operands(node)) {
    const ValueId value = operand.value().id();
    const unsigned facts = firing_.is_new(value) ? 0 : aliases_.facts(value);
    if ((facts & AliasAnalysis::kReshaped) != 0)
      return {.reason = Reason::Reshaped, .node = firing_.matched.front()};
    if ((facts & AliasAnalysis::kWritten) == 0) continue;
    if (const NodeId writer = next_write(value, reads().first); is_among_reads(writer))
      return {.reason = Reason::ReadCrossesWrite, .node = writer};
  }
  return {};
}

/// Nothing may read the storage after the write, except through the writer's result, which is
/// replaced.
Decline MemoryCheck::check_private(NodeId writer) {
  const Decline seen{.reason = Reason::WriteIsSeen, .node = writer};
  const ValueId target = graph_.arguments(writer).front().id();
  const ValueId storage = aliases_.storage_of(target);
  if (!delta_.is_removed(writer)) return seen;
  if ((aliases_.facts(target) & (AliasAnalysis::kExternal | AliasAnalysis::kMerged)) != 0)
    return seen;
  for (std::vector<ValueId> aliases = {storage}; !aliases.empty();) {
    const ValueId alias = aliases.back();
    aliases.pop_back();
    for (const UseId use : graph_.uses(alias)) {
      const NodeId user = graph_.user(use);
      if (user == writer) continue;
      if (graph_.precedes(writer, user) && reads_data(graph_, user)) return seen;
      if (graph_.use(use).argument != &graph_.arguments(user).front()) continue;
      for (const Datum& result : graph_.results(user)) {
        if (aliases_.storage_of(result.id()) == storage) aliases.push_back(result.id());
      }
    }
  }
  return {};
}

[[gnu::noinline]] Decline MemoryCheck::check_filled(NodeId writer) {
  if (!delta_.is_removed(writer)) return {.reason = Reason::WriteIsSeen, .node = writer};
  Decline decline;
  for_each_written(graph_, writer, [&](const Datum& buffer) {
    for (const UseId use : graph_.uses(buffer.id())) {
      const NodeId user = graph_.user(use);
      if (user == writer || !delta_.takes_part(user) || !reads_data(graph_, user)) continue;
      if (graph_.precedes(user, writer)) decline = {.reason = Reason::ReadBeforeFill, .node = user};
      // Of two such calls, the pattern does not say which comes first.
      if (fills_buffers(graph_, user) && writes_to(graph_, user, buffer))
        decline = {.reason = Reason::ReadCrossesWrite, .node = user};
    }
  });
  return decline;
}

MemoryCheck::Provenance MemoryCheck::provenance_of(ValueId value) const {
  for (; firing_.is_new(value); value = graph_.arguments(graph_.producer(value)).front().id()) {
    const Aliasing sharing = aliasing_of(graph_, graph_.producer(value));
    if (sharing != Aliasing::View) return {value, sharing == Aliasing::Fresh};
  }
  return {aliases_.storage_of(value)};
}

bool MemoryCheck::any_storage(ValueId value, FunctionRef<bool(ValueId)> visit) const {
  const auto [storage, certain] = provenance_of(value);
  if (!firing_.is_new(storage)) return visit(storage);
  if (visit(storage)) return true;
  return !certain &&
         std::ranges::any_of(graph_.operands(graph_.producer(storage)), [&](const Use& operand) {
           return operand.value().is_tensor() && any_storage(operand.value().id(), visit);
         });
}

/// A view with no inference has taken the old value's strides, which are its own only if both show
/// the same memory.
Decline MemoryCheck::check_borrowed_type(const Replacement& replacement) const {
  const auto& [old_value, new_value] = replacement;
  if (!firing_.is_new(new_value.id())) return {};
  const NodeId node = graph_.producer(new_value.id());
  if (has_inference(graph_.op(node)) || aliasing_of(graph_, node) != Aliasing::View ||
      provenance_of(new_value.id()).storage == aliases_.storage_of(old_value.id())) {
    return {};
  }
  return {.reason = Reason::NoInference, .op = &graph_.op(node)};
}

bool MemoryCheck::owns_memory(ValueId old_value) {
  const ValueId storage = aliases_.storage_of(old_value);
  if (occurs_twice(old_storages_, storage)) return false;
  for (ValueId value = old_value, reader;;) {
    const NodeId node = graph_.producer(value);
    // A call may stay for the new ones to read, if nothing else does.
    const auto leads_here = [&](UseId use) { return graph_.user(use) == graph_.producer(reader); };
    const bool is_private = graph_.is_call(node) && !is_in_place(graph_, node) &&
                            graph_.results(node).size() == 1 &&
                            (!reader || std::ranges::all_of(graph_.uses(value), leads_here));
    if (!delta_.is_removed(node) && !is_private && (value != storage || reader)) return false;
    if (value == storage) return aliasing_of(graph_, node) == Aliasing::Fresh;
    // A removed in-place op has been shown to be the last to see its target.
    if (is_in_place(graph_, node)) return true;
    reader = std::exchange(value, graph_.arguments(node).front().id());
  }
}

Decline MemoryCheck::check_sharing(const Replacement& replacement) {
  const auto& [old_value, new_value] = replacement;
  const NodeId producer = graph_.producer(old_value.id());
  const unsigned facts = aliases_.facts(old_value.id());
  if ((facts & AliasAnalysis::kReshaped) != 0)
    return {.reason = Reason::Reshaped, .node = producer};
  if ((facts & AliasAnalysis::kEscapes) != 0 && is_output(graph_, old_value.id())) {
    // PyTorch's tools want each output to be a value of its own, and of the type that it had.
    const bool taken =
        !firing_.is_new(new_value.id()) &&
        (!graph_.is_call(graph_.producer(new_value.id())) || is_output(graph_, new_value.id()));
    // Whether a lowering may give this tensor another type is for the layout check to say.
    const bool is_retyped =
        firing_.policy.lowering && old_value.is_tensor() && new_value.is_tensor();
    if (taken || (!is_retyped && !interchangeable(old_value.type(), new_value.type())))
      return {.reason = Reason::OutputAlias, .node = producer};
  }
  if (!new_value.is_tensor()) return {};

  const auto [storage, certain] = provenance_of(new_value.id());
  if (storage == aliases_.storage_of(old_value.id())) return check_same_memory(replacement);
  const bool shared = !new_storages_.empty() && any_storage(new_value.id(), [&](ValueId candidate) {
    return occurs_twice(new_storages_, class_of(candidate));
  });
  const bool matters =
      (facts & (AliasAnalysis::kWritten | AliasAnalysis::kEscapes | AliasAnalysis::kObserved)) != 0;
  // One private allocation for another changes nothing that can be seen.
  if (matters && firing_.is_new(storage) && certain && !shared && !may_overlap(new_value.type()) &&
      !may_overlap(old_value.type()) && owns_memory(old_value.id())) {
    const bool alike = storage == new_value.id() &&
                       aliases_.storage_of(old_value.id()) == old_value.id() &&
                       same_steps(old_value.type(), new_value.type());
    if ((facts & AliasAnalysis::kLazy) == 0 && ((facts & AliasAnalysis::kObserved) == 0 || alike))
      return {};
  }
  return check_other_memory(replacement, shared);
}

Decline MemoryCheck::check_same_memory(const Replacement& replacement) {
  const auto& [old_value, new_value] = replacement;
  const Type& before = old_value.type();
  const Type& after = new_value.type();
  const NodeId producer = graph_.producer(old_value.id());
  if (same_layout(before, after)) return {};
  if (before.offset == after.offset && interchangeable(before, after) && same_steps(before, after))
    return {};
  if (const NodeId writer = next_write(old_value.id(), producer))
    return {.reason = Reason::WrittenLater, .node = writer};
  const unsigned facts = aliases_.facts(old_value.id());
  if ((facts & AliasAnalysis::kObserved) != 0)
    return {.reason = Reason::StorageObserved, .node = producer};
  // A rule can find equal elements at other addresses only by knowing how they were made.
  if ((facts & AliasAnalysis::kEscapes) != 0 &&
      std::ranges::any_of(firing_.matched,
                          [&](NodeId node) { return fixes_contents(graph_, node); })) {
    return {.reason = Reason::OutputAlias, .node = producer};
  }
  return {};
}

/// One that only one of two values would see, since they lie in other memory.
NodeId MemoryCheck::later_write(ValueId old_value, ValueId new_value) {
  if (!aliases_.any_writes()) return {};
  NodeId writer;
  if ((aliases_.facts(old_value) & AliasAnalysis::kWritten) != 0) {
    // A copy may be made ahead of the view that it replaces.
    const NodeId producer = graph_.producer(old_value);
    const NodeId first = reads().first;
    writer = next_write(old_value, graph_.precedes(first, producer) ? first : producer);
  }
  const auto is_written = [&](ValueId source) {
    if (!firing_.is_new(source) && (aliases_.facts(source) & AliasAnalysis::kWritten) != 0)
      writer = next_write(source, reads().first);
    return static_cast<bool>(writer);
  };
  if (!writer) any_storage(new_value, is_written);
  return writer;
}

Decline MemoryCheck::check_other_memory(const Replacement& replacement, bool shared) {
  const ValueId old_value = replacement.old_value.id();
  const ValueId new_value = replacement.new_value.id();
  const NodeId producer = graph_.producer(old_value);
  const unsigned facts = aliases_.facts(old_value);
  if ((facts & AliasAnalysis::kObserved) != 0)
    return {.reason = Reason::StorageObserved, .node = producer};
  if (const NodeId writer = later_write(old_value, new_value))
    return {.reason = Reason::WrittenLater, .node = writer};
  if (!replacement.old_value.is_tensor()) return {};
  const ControlFlowUses passed = control_flow_uses(old_value, graph_, aliases_);
  for (const ValueId companion : passed.companions) {
    const auto is_passed_too = [&](ValueId source) {
      return !firing_.is_new(source) && may_share(graph_, aliases_, companion, source);
    };
    if (shared || any_storage(new_value, is_passed_too))
      return {.reason = Reason::OperandAlias, .node = producer, .op = &graph_.op(passed.call)};
  }
  if ((facts & AliasAnalysis::kEscapes) == 0) return {};
  const auto may_be_lazy = [&](ValueId source) {
    return !firing_.is_new(source) && (aliases_.facts(source) & AliasAnalysis::kLazy) != 0;
  };
  if (may_be_lazy(old_value) || any_storage(new_value, may_be_lazy))
    return {.reason = Reason::LazyBit, .node = producer};
  const auto is_visible = [&](ValueId source) {
    return !firing_.is_new(source) &&
           (aliases_.facts(source) & (AliasAnalysis::kExternal | AliasAnalysis::kEscapes)) != 0;
  };
  const Type& type = replacement.new_value.type();
  const bool newly_overlaps = may_overlap(type) && !same_steps(type, replacement.old_value.type());
  if (shared || !owns_memory(old_value) || newly_overlaps || any_storage(new_value, is_visible)) {
    return {.reason = Reason::OutputAlias, .node = producer};
  }
  return {};
}

}  // namespace reknit::engine
