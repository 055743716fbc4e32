#include "engine/rewrite/once_log.h"

namespace reknit::engine {

/// The matched calls that no other reads.
std::vector<NodeId> OnceLog::roots_of(const Firing& firing) const {
  FlatSet<NodeId> seen;
  FlatSet<NodeId> read;
  std::vector<NodeId> roots;
  for (const NodeId node : firing.matched) {
    if (!seen.insert(node).second) continue;
    roots.push_back(node);
    for (const Use& operand : graph_.operands(node))
      read.insert(graph_.producer(operand.value().id()));
  }
  std::erase_if(roots, [&](NodeId node) { return read.contains(node); });
  return roots;
}

[[gnu::noinline]] Decline OnceLog::check(const Firing& firing) {
  const Entry& entry = entries_[firing.policy.rule];
  for (const NodeId node : firing.matched) {
    if (entry.made.contains(node)) return {.reason = Decline::Reason::Once, .node = node};
  }
  for (const NodeId node : roots_of(firing)) {
    if (entry.roots.contains(node)) return {.reason = Decline::Reason::Once, .node = node};
  }
  return {};
}

[[gnu::noinline]] void OnceLog::note(const Firing& firing, std::span<const NodeId> added) {
  Entry& entry = entries_[firing.policy.rule];
  entry.made.insert(added.begin(), added.end());
  for (const NodeId root : roots_of(firing)) entry.roots.insert(root);
}

}  // namespace reknit::engine
