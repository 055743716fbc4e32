#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "engine/rewrite/firing.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

/// What each `@once` rule has made, and the roots that it has matched.
class OnceLog {
 public:
  explicit OnceLog(const Graph& graph) : graph_(graph) {}

  Decline check(const Firing& firing);
  /// The firing is about to be made.
  void note(const Firing& firing, std::span<const NodeId> added);

 private:
  struct Entry {
    FlatSet<NodeId> made;
    FlatSet<NodeId> roots;
  };

  std::vector<NodeId> roots_of(const Firing& firing) const;

  const Graph& graph_;
  std::unordered_map<const dsl::Rule*, Entry> entries_;
};

}  // namespace reknit::engine
