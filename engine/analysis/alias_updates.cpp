// The part of alias analysis that follows edits.
#include <utility>

#include "engine/analysis/alias_analysis.h"

namespace reknit::engine {

void AliasAnalysis::drop_writes(NodeId node) {
  for (const Use& operand : graph_.operands(node))
    drop_writer(class_of(operand.value().id()), node);
}

void AliasAnalysis::drop_writer(ClassId written, NodeId writer) {
  const auto writers = writers_.find(written);
  if (writers == writers_.end()) return;
  writers->second.erase(writer);
  if (!writers->second.empty() || (cell_of(written).facts & kReshaped) != 0) return;
  writers_.erase(writers);
  cell_of(written).facts &= ~unsigned{kWritten};
}

void AliasAnalysis::replacing(ValueId old_value, ValueId new_value) {
  if (is_identified(old_value)) identify(new_value);
  if (label_of(old_value) == label_of(new_value)) return;
  // An old class with nothing to pass on is left behind, so that a chain of firings stays apart.
  const unsigned old_facts = facts(old_value);
  if (old_facts != 0) note(new_value, old_facts & (kLazy | kPassed));
  if ((old_facts & (kWritten | kObserved | kMerged)) != 0) {
    const unsigned certain = (old_facts | facts(new_value)) & kMerged;
    const bool whole = storage_of(old_value) == old_value;
    merge(new_value, old_value);
    if (whole && certain == 0) cell_of(class_of(new_value)).facts &= ~unsigned{kMerged};
  }
  hand_down(old_value, label_of(old_value), new_value);
}

/// A new allocation cuts the old storage in two: the views of `old_value`, and the rest. The
/// smaller part gets a new label, so a chain of such cuts takes n log n steps.
void AliasAnalysis::replacing_by_new(ValueId old_value, ValueId new_value,
                                     std::span<const NodeId> added) {
  const ClassId shared = label_of(old_value);
  const unsigned old_facts = facts(old_value);
  if ((old_facts & kMerged) != 0 || class_of(old_value) != shared ||
      storage_of(new_value) != new_value || facts(new_value) != 0) {
    return replacing(old_value, new_value);
  }
  if (is_identified(old_value)) identify(new_value);
  const ClassId spare = label_of(new_value);
  // If the whole storage goes, and has no facts to share out, the two only change labels.
  if (old_facts == 0 && storage_of(old_value) == old_value) {
    cells_[old_value].label = spare;
  } else if (cut_off_views(old_value, spare)) {
    return;
  }
  std::swap(cell_of(spare).owner, cell_of(shared).owner);
  for (const NodeId node : added) {  // Their uses are not in the graph yet.
    for (const Datum& result : graph_.results(node)) {
      if (label_of(result.id()) == shared) cells_[result.id()].label = spare;
    }
  }
  cells_[new_value].label = shared;
}

/// Gives `spare` to the views of `value` if they are the smaller part, and else to the rest of its
/// storage. Returns whether it was the first.
[[gnu::noinline]] bool AliasAnalysis::cut_off_views(ValueId value, ClassId spare) {
  const ClassId shared = label_of(value);
  const unsigned old_facts = facts(value);
  const auto start = [](Walk& walk, ValueId first) {
    walk.values.clear();
    walk.values.push_back(first);
    walk.entered = 0;
    walk.next_use = {};
  };
  start(below_, value);
  start(above_, storage_of(value));
  // Most values have a few uses, and a walk of them tells exactly whether the new one escapes.
  constexpr std::size_t kHeadStart = 16;
  bool is_below_smaller = true;
  for (std::size_t steps = 0; is_below_smaller && advance(below_, shared, {}); ++steps)
    is_below_smaller = steps < kHeadStart || advance(above_, shared, value);

  cell_of(spare).facts = old_facts & (kObserved | kReshaped | kLazy | kPassed);
  if (is_below_smaller) {
    take_over(below_.values, {}, shared, spare);
    cells_[value].label = shared;
    return true;
  }
  take_over(above_.values, value, shared, spare);
  cell_of(spare).facts |= old_facts & kExternal;
  cell_of(shared).facts &= ~unsigned{kExternal};
  return false;
}

/// The results of a use's call, if they are views of what it reads and have this label.
Arguments AliasAnalysis::views_made_by(UseId use, ClassId label) const {
  const NodeId user = graph_.user(use);
  if (!graph_.op(user).is(Trait::MayShare)) return {};
  const Arguments results = graph_.results(user);
  const bool views = !results.empty() && label_of(results.front().id()) == label &&
                     graph_.use(use).argument == &graph_.arguments(user).front();
  return views ? results : Arguments();
}

/// Looks at one more use, though at none of `barrier`. False if none is left.
bool AliasAnalysis::advance(Walk& walk, ClassId label, ValueId barrier) const {
  while (!walk.next_use) {
    if (walk.entered == walk.values.size()) return false;
    const ValueId value = walk.values[walk.entered++];
    if (value != barrier) walk.next_use = *graph_.uses(value).begin();
  }
  for (const Datum& view : views_made_by(walk.next_use, label)) walk.values.push_back(view.id());
  walk.next_use = graph_.use(walk.next_use).next;
  return true;
}

/// Moves values to another storage, with the outputs and the writes among their uses.
void AliasAnalysis::take_over(std::span<const ValueId> values, ValueId barrier, ClassId from,
                              ClassId to) {
  for (const ValueId value : values) {
    cells_[value].label = to;
    if (value == barrier) continue;
    for (const UseId use : graph_.uses(value)) {
      const NodeId user = graph_.user(use);
      if (!graph_.is_call(user)) cell_of(to).facts |= kEscapes;
      if ((cell_of(from).facts & kWritten) == 0 || !writers_.at(from).contains(user)) continue;
      const bool in_place = is_in_place(graph_, user);
      if (in_place && graph_.use(use).argument != &graph_.arguments(user).front()) continue;
      cell_of(to).facts |= kWritten;
      writers_.try_emplace(to, InOrder{&graph_}).first->second.insert(user);
      if (in_place) drop_writer(from, user);
    }
  }
}

void AliasAnalysis::may_view(NodeId node) {
  const ValueId result = graph_.result(node).id();
  const ClassId old_label = label_of(result);
  const bool was_view = storage_of(result) != result;
  if (was_view) cells_[result].label = ClassId(result.index());
  merge_all(node);
  if (was_view) hand_down(result, old_label, result);
}

/// The views of `value`, which have `old_label`, come to lie where `new_value` does.
void AliasAnalysis::hand_down(ValueId value, ClassId old_label, ValueId new_value) {
  const ClassId label = label_of(new_value);
  PlainVector<ValueId>& pending = below_.values;
  for (pending.clear();; pending.pop_back()) {
    for (const UseId use : graph_.uses(value)) {
      if (!graph_.is_call(graph_.user(use))) note(new_value, kEscapes);
      if (!nearest_writes_.empty() && (facts(new_value) & kWritten) != 0) [[unlikely]]
        nearest_writes_.erase(graph_.user(use));
      for (const Datum& view : views_made_by(use, old_label)) {
        cells_[view.id()].label = label;
        pending.push_back(view.id());
      }
    }
    if (pending.empty()) return;
    value = pending.back();
  }
}

}  // namespace reknit::engine
