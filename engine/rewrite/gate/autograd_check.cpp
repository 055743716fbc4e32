#include "engine/rewrite/gate/autograd_check.h"

#include <algorithm>
#include <vector>

namespace reknit::engine {

AutogradCheck::AutogradCheck(const Program& program, const AliasAnalysis& aliases,
                             const Firing& firing, NodeDelta& delta)
    : program_(program), graph_(program.graph), aliases_(aliases), firing_(firing), delta_(delta) {
  for (const Output& output : program.signature.outputs) {
    if (output.kind == Output::Kind::Mutation) written_back_.insert(output.mutated);
  }
}

Decline AutogradCheck::check_identities() const {
  if (firing_.replacements.empty()) return {};
  // A new tensor may take the place of such an object, but not another one that exists.
  std::vector<ValueId> renewed;
  for (const auto& [old_value, new_value] : firing_.replacements) {
    if (!aliases_.is_identified(old_value.id())) continue;
    const NodeId node = graph_.producer(new_value.id());
    if (!firing_.is_new(node) ||
        (!graph_.op(node).is(Trait::ReadsNoData) &&
         aliasing(graph_.op(node), graph_.arguments(node)) != Aliasing::Fresh)) {
      return {.reason = Decline::Reason::Identity, .node = graph_.producer(old_value.id())};
    }
    renewed.push_back(old_value.id());
  }
  std::ranges::sort(renewed);
  // Any other in the match would be bypassed, or would gain users.
  NodeId previous;
  for (const NodeId node : firing_.matched) {
    if (std::exchange(previous, node) == node) continue;
    for (const Datum& result :
         aliases_.has_identified_result(node) ? graph_.results(node) : Arguments()) {
      if (aliases_.is_identified(result.id()) && !std::ranges::binary_search(renewed, result.id()))
        return {.reason = Decline::Reason::Identity, .node = node};
    }
    // A view shows its operand as it was then, and not as `detach_` has left it.
    if (aliasing(graph_.op(node), graph_.arguments(node)) != Aliasing::View) continue;
    const ValueId viewed = graph_.arguments(node).front().id();
    if (aliases_.is_identified(viewed) &&
        aliases_.next_write(viewed, node, [](NodeId) { return false; }))
      return {.reason = Decline::Reason::Identity, .node = graph_.producer(viewed)};
  }
  return {};
}

bool AutogradCheck::is_differentiable_output(const Datum& value) const {
  return value.is_tensor() && category(value.type().dtype) >= Category::Floating &&
         (aliases_.facts(value.id()) & AliasAnalysis::kEscapes) != 0 &&
         is_output(graph_, value.id());
}

Decline AutogradCheck::check_outputs() {
  if (program_.gradients == Gradients::Never) return {};
  const auto stays = [&](UseId use) { return !delta_.is_removed(graph_.user(use)); };
  std::vector<ValueId> replaced;
  for (const auto& [old_value, new_value] : firing_.replacements) {
    if (!is_differentiable_output(old_value)) continue;
    replaced.push_back(old_value.id());
    if (!firing_.is_new(new_value.id()) && std::ranges::any_of(graph_.uses(new_value.id()), stays))
      return {.reason = Decline::Reason::Identity, .node = graph_.producer(old_value.id())};
  }
  if (program_.gradients != Gradients::Surely || firing_.replacements.empty()) return {};
  // The gradient of an output that is bypassed would lack a term.
  std::ranges::sort(replaced);
  NodeId previous;
  for (const NodeId node : firing_.matched) {
    const Arguments results = graph_.results(node);
    // The pieces of a split, of which there may be very many, lie in one storage.
    if (std::exchange(previous, node) == node ||
        (graph_.op(node).is(Trait::MultiView) && !results.empty() &&
         (aliases_.facts(results.front().id()) & AliasAnalysis::kEscapes) == 0)) {
      continue;
    }
    for (const Datum& result : results) {
      if (is_differentiable_output(result) && !std::ranges::binary_search(replaced, result.id()))
        return {.reason = Decline::Reason::Identity, .node = node};
    }
  }
  return {};
}

Decline AutogradCheck::check_writes(const Replacement& replacement) {
  const auto& [old_value, new_value] = replacement;
  if (program_.gradients == Gradients::Never || !old_value.is_tensor() || !new_value.is_tensor())
    return {};
  const NodeId producer = graph_.producer(old_value.id());
  // The users of a copy would save the input itself, which is then written to.
  if (!written_back_.empty() && written_back_.contains(base_of(new_value.id()).value) &&
      base_of(old_value.id()).value != base_of(new_value.id()).value) {
    return {.reason = Decline::Reason::Saved, .node = producer};
  }
  const unsigned facts = aliases_.facts(old_value.id());
  if ((facts & (AliasAnalysis::kWritten | AliasAnalysis::kEscapes)) == 0 ||
      category(old_value.type().dtype) < Category::Floating) {
    return {};
  }
  const auto is_removed = [&](NodeId writer) { return delta_.is_removed(writer); };
  const bool is_written =
      static_cast<bool>(aliases_.next_write(old_value.id(), producer, is_removed));
  const Base before = base_of(old_value.id());
  const Base after = base_of(new_value.id());
  // What a user's rule makes anew is as its author wants it, in a program that is hardly trained.
  const bool minds_caller = (facts & AliasAnalysis::kEscapes) != 0 &&
                            (program_.gradients == Gradients::Surely ||
                             !firing_.policy.is_users() || !firing_.is_new(after.value));
  if ((!is_written && !minds_caller) || before.through_multi_view) return {};
  if (after.through_multi_view) return {.reason = Decline::Reason::MultiView, .node = producer};
  if (before.value == after.value || is_saved_by_producer(before.value)) return {};
  if (is_saved_by_producer(after.value) ||
      (!firing_.is_new(after.value) && is_saved_by_reader(after.value))) {
    return {.reason = Decline::Reason::Saved, .node = producer};
  }
  return {};
}

/// It stops at an in-place op, whose result autograd takes for a new version of the memory.
AutogradCheck::Base AutogradCheck::base_of(ValueId value) const {
  for (Base base = {value};;) {
    const NodeId node = graph_.producer(base.value);
    const Op& op = graph_.op(node);
    const Arguments arguments = graph_.arguments(node);
    if (!graph_.is_call(node) || op.is(Trait::Mutating) ||
        (aliasing(op, arguments) != Aliasing::View &&
         (aliasing(op, arguments) == Aliasing::Fresh || !views_by_strides(op, arguments)))) {
      return base;
    }
    base = {arguments.front().id(), base.through_multi_view || op.is(Trait::MultiView)};
  }
}

bool AutogradCheck::is_saved_by_producer(ValueId base) const {
  const NodeId node = graph_.producer(base);
  return graph_.op(node).is(Trait::SavesResult) || graph_.has_blocks(node);
}

/// Any call that stays and computes with the memory is taken to save it.
bool AutogradCheck::is_saved_by_reader(ValueId base) {
  for (std::vector<ValueId> views = {base}; !views.empty();) {
    const ValueId view = views.back();
    views.pop_back();
    for (const UseId use : graph_.uses(view)) {
      const NodeId user = graph_.user(use);
      const Op& op = graph_.op(user);
      const Arguments arguments = graph_.arguments(user);
      if (!graph_.is_call(user)) continue;
      if (aliasing(op, arguments) != Aliasing::Fresh && !op.is(Trait::Opaque)) {
        for (const Datum& result : graph_.results(user)) {
          if (graph_.use(use).argument == &arguments.front()) views.push_back(result.id());
        }
      } else if (!op.is(Trait::ReadsNoData) && !proved(copies(op, arguments)) &&
                 !delta_.is_removed(user)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace reknit::engine
