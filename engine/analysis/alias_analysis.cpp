#include "engine/analysis/alias_analysis.h"

#include <algorithm>
#include <ranges>

#include "engine/graph/subgraphs.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {
namespace {

bool has_effects(const Op& op) {
  return op.is_any(Trait::Mutating, Trait::Opaque, Trait::SeesStorage, Trait::LazyView);
}

}  // namespace

void AliasAnalysis::analyze() {
  cells_.truncate(0);
  add_cells();
  writers_.clear();
  identified_.clear();
  nearest_writes_.clear();
  const std::vector<BlockId> blocks = graph_.live_blocks();
  for (const BlockId block : blocks | std::views::reverse) {
    for (const NodeId node : graph_.nodes(block)) {
      if (has_relations(node)) add_relations(node);
    }
  }
  // Only now, so that a call is charged with no more than its subgraph does.
  for (const BlockId block : blocks) {
    merge_inputs(block);
    observe_outputs(block);
  }
}

/// An op that sees the storage of a call's result sees what its subgraph returned.
void AliasAnalysis::observe_outputs(BlockId block) {
  const NodeId call = graph_.block(block).parent;
  const auto is_observed = [&](const Datum& result) {
    return (facts(result.id()) & kObserved) != 0;
  };
  if (!call || std::ranges::none_of(graph_.results(call), is_observed)) return;
  for (const Use& output : graph_.operands(graph_.block(block).last))
    note(output.value().id(), kObserved);
}

/// Tied weights are one memory. A caller may pass one tensor twice, or a view of state, which
/// matters if that memory is written. It gets hold of state that is not written only through an
/// output.
void AliasAnalysis::merge_inputs(BlockId block) {
  const std::vector<ValueId>& inputs = graph_.block(block).inputs;
  FlatMap<const Blob*, ValueId> holders(block == Graph::kMain ? 2 * inputs.size() : 0);
  std::vector<ValueId> arguments;
  for (const ValueId input : inputs) {
    if (const State* state = program_.state_of(input)) {
      if (state->blob) merge(holders.try_emplace(state->blob.get(), input).first->second, input);
    } else if (graph_.type(input).is_tensor()) {
      arguments.push_back(input);
    }
  }
  const auto is_written = [&](ValueId input) { return (facts(input) & kWritten) != 0; };
  if (arguments.empty() || std::ranges::none_of(inputs, is_written)) return;
  const unsigned shared =
      std::ranges::any_of(arguments, is_written) ? kWritten | kEscapes : kWritten;
  std::ranges::copy_if(inputs, std::back_inserter(arguments), [&](ValueId input) {
    return program_.state_of(input) != nullptr && (facts(input) & shared) != 0;
  });
  for (const ValueId input : arguments) merge(arguments.front(), input);
}

ClassId AliasAnalysis::root_of(ClassId at) const {
  while (const ClassId parent = cell_of(at).parent) {
    if (const ClassId grandparent = cell_of(parent).parent) cell_of(at).parent = grandparent;
    at = parent;
  }
  return at;
}

[[gnu::noinline]] void AliasAnalysis::merge(ValueId a, ValueId b) {
  const ClassId root = class_of(a);
  const ClassId other = class_of(b);
  if (root == other) return;
  cell_of(other).parent = root;
  cell_of(root).facts |= cell_of(other).facts | kMerged;
  if ((cell_of(root).facts & kWritten) != 0 && !nearest_writes_.empty()) nearest_writes_ = {};
  if (auto moved = writers_.extract(other)) {
    Writers& kept = writers_.try_emplace(root, InOrder{&graph_}).first->second;
    if (kept.size() < moved.mapped().size()) kept.swap(moved.mapped());
    kept.merge(moved.mapped());
  }
}

void AliasAnalysis::merge_all(NodeId node) {
  ValueId first;
  const auto join = [&](const Datum& value) {
    if (value.type().is_scalar()) return;
    if (!first) first = value.id();
    merge(first, value.id());
  };
  for (const Use& operand : graph_.operands(node)) join(operand.value());
  std::ranges::for_each(graph_.results(node), join);
}

void AliasAnalysis::note_write(ValueId value, NodeId writer) {
  note(value, kWritten);
  if (!nearest_writes_.empty()) nearest_writes_ = {};
  writers_.try_emplace(class_of(value), InOrder{&graph_}).first->second.insert(writer);
}

/// Calls such as `contiguous` and `add_` may return the very object that they are given.
[[gnu::noinline]] void AliasAnalysis::identify(ValueId value) {
  while (!std::exchange(cells_[value].identified, true)) {
    const NodeId node = graph_.producer(value);
    identified_.insert(node);
    if (!graph_.is_call(node) || graph_.operands(node).empty()) return;
    const Op& op = graph_.op(node);
    const bool is_new_view = op.is(Trait::ReadsNoData) && !op.is(Trait::LazyView);
    const Datum& operand = graph_.operands(node).front().value();
    if (is_new_view || aliasing(op, graph_.arguments(node)) == Aliasing::Fresh ||
        !interchangeable(operand.type(), graph_.type(value))) {
      return;
    }
    value = operand.id();
  }
}

/// Each value starts as a storage of its own.
inline void AliasAnalysis::add_cells() {
  for (std::size_t i = cells_.size(), end = graph_.value_capacity(); i < end; ++i)
    cells_.push({ClassId(i), ValueId(i)});
}

void AliasAnalysis::placed(NodeId node) {
  for (const Datum& result : graph_.results(node)) {
    if (cells_.contains(result.id()))
      cells_[result.id()] = {ClassId(result.id().index()), result.id()};
  }
  add_cells();
  if (has_relations(node)) add_relations(node);
}

inline bool AliasAnalysis::has_relations(NodeId node) const {
  using enum Trait;
  return graph_.op(node).is_any(MayShare, HasEffects, SeesStorage, LazyView) ||
         graph_.has_blocks(node);
}

/// What only some nodes have: more to say than that their results are new.
void AliasAnalysis::add_relations(NodeId node) {
  const Op& op = graph_.op(node);
  if (op.is(Trait::Boundary)) {
    for (const Datum& input : graph_.results(node)) note(input.id(), kExternal);
    for (const Use& output : graph_.operands(node)) note(output.value().id(), kEscapes);
    return;
  }
  const Arguments arguments = graph_.arguments(node);
  const Aliasing sharing = aliasing(op, arguments);
  if (sharing == Aliasing::View && arguments.front().is_value()) {
    for (const Datum& result : graph_.results(node))
      cells_[result.id()].label = label_of(arguments.front().id());
  }
  if (graph_.has_blocks(node)) {
    if (const auto call = subgraph_call(graph_, node)) return add_subgraph_call(node, *call);
  }
  if (sharing == Aliasing::Maybe) merge_all(node);
  if (has_effects(op)) add_effects(node);
}

void AliasAnalysis::add_effects(NodeId node) {
  const Op& op = graph_.op(node);
  const Arguments arguments = graph_.arguments(node);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool written = writes(op, arguments, i);
    for_each_leaf(arguments.subspan(i, 1), [&](const Datum& operand) {
      if (!operand.is_value() || operand.type().is_scalar()) return;
      if (written) note_write(operand.id(), node);
      if (op.is(Trait::SeesIdentity)) identify(operand.id());
      if (op.is(Trait::LazyView)) note(operand.id(), kLazy);
      if (op.is(Trait::Reshaping)) note(operand.id(), kReshaped);
      // `detach_` raises on a view, so its operand must stay the tensor that it is.
      if (op.is(Trait::SeesStorage) || op.is(Trait::Detaches)) note(operand.id(), kObserved);
    });
  }
}

void AliasAnalysis::add_subgraph_call(NodeId node, const SubgraphCall& call) {
  const Arguments results = graph_.results(node);
  // What a loop carries may come back as any result. Its last list holds what it does not carry.
  if (call.control == Control::Loop && !results.empty()) {
    const Arguments arguments = graph_.arguments(node);
    const auto join = [&](const Datum& value) {
      if (value.is_tensor()) merge(results.front().id(), value.id());
    };
    for_each_leaf(arguments.first(arguments.size() - (arguments.back().is_list() ? 1 : 0)), join);
    std::ranges::for_each(results, join);
  }
  for (const BlockId block : call.blocks) {
    std::unordered_map<ClassId, ValueId> outside;  // By class in the block.
    const auto link = [&](ValueId inner, ValueId outer) {
      merge(outside.try_emplace(class_of(inner), outer).first->second, outer);
    };
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (!call.operands[i].is_tensor()) continue;
      const ValueId input = graph_.block(block).inputs[i];
      const ValueId operand = call.operands[i].id();
      link(input, operand);
      note(operand, kPassed | (facts(input) & (kObserved | kReshaped | kLazy)));
      if (is_identified(input)) identify(operand);
      if ((facts(input) & kWritten) != 0) note_write(operand, node);
    }
    const Arguments outputs = graph_.outputs(block);
    for (std::size_t i = 0; i < std::min(outputs.size(), results.size()); ++i) {
      if (!outputs[i].is_tensor()) continue;
      link(outputs[i].id(), results[i].id());
      note(results[i].id(), facts(outputs[i].id()) & kLazy);
    }
  }
}

NodeId AliasAnalysis::next_write(ValueId value, NodeId from,
                                 FunctionRef<bool(NodeId)> ignored) const {
  if ((facts(value) & kWritten) == 0) return {};
  const Writers& writers = writers_.at(class_of(value));
  const auto found = std::find_if_not(writers.lower_bound(from), writers.end(), ignored);
  return found == writers.end() ? NodeId() : *found;
}

AliasAnalysis::NearestWrites AliasAnalysis::writes_around(NodeId node) const {
  const auto is_gone = [&](NodeId writer) { return writer && !graph_.is_live(writer); };
  const auto [entry, is_new] = nearest_writes_.try_emplace(node);
  NearestWrites& nearest = entry->second;
  if (!is_new && !is_gone(nearest.before) && !is_gone(nearest.after)) return nearest;
  nearest = {};
  for (const Use& operand : graph_.operands(node)) {
    const unsigned known = facts(operand.value().id());
    nearest.reshapes |= (known & kReshaped) != 0;
    if ((known & kWritten) == 0) continue;
    const Writers& writers = writers_.at(class_of(operand.value().id()));
    const auto next = writers.lower_bound(node);
    if (next != writers.end() && (!nearest.after || graph_.precedes(*next, nearest.after)))
      nearest.after = *next;
    if (next != writers.begin() &&
        (!nearest.before || graph_.precedes(nearest.before, *std::prev(next))))
      nearest.before = *std::prev(next);
  }
  return nearest;
}

}  // namespace reknit::engine
