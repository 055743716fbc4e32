#pragma once

#include <vector>

#include "engine/rewrite/storages.h"
#include "engine/rewrite/turnover.h"

namespace reknit::engine {

/// The part of the gate that asks who writes to memory and who shares it.
class MemoryCheck {
 public:
  MemoryCheck(const Graph& graph, const Storages& storages, const Firing& firing,
              Turnover& turnover)
      : graph_(graph), storages_(storages), firing_(firing), turnover_(turnover) {}

  /// Whether every read sees what it saw, with the new nodes placed before `position`. Comes first.
  Decline check_reads(NodeId position);
  /// Whether a matched in-place op can go.
  Decline check_private(NodeId writer);
  /// Whether a new value may live in the memory where it would.
  Decline check_sharing(const Replacement& replacement);

  /// Whether all the memory of an old value goes with it, so that a copy can take its place.
  bool owns_memory(ValueId old_value);

 private:
  /// Where the memory of a new value comes from.
  struct Provenance {
    ValueId storage;  // New if the firing allocates it.
    bool certain = true;
  };

  Provenance provenance_of(ValueId value) const;
  /// Calls `visit` on the old values whose memory a value may share, until it returns true.
  bool any_source(ValueId value, FunctionRef<bool(ValueId)> visit) const;
  NodeId next_write(ValueId value, NodeId from);
  Decline check_same_memory(const Replacement& replacement);
  Decline check_other_memory(const Replacement& replacement, bool shared);

  const Graph& graph_;
  const Storages& storages_;
  const Firing& firing_;
  Turnover& turnover_;

  NodeId first_read_;
  std::vector<ValueId> old_storages_;  // One for each replacement, sorted; empty if there is one.
  std::vector<ValueId> new_storages_;
};

}  // namespace reknit::engine
