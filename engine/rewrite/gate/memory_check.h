#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/alias_analysis.h"
#include "engine/rewrite/gate/node_delta.h"

namespace reknit::engine {

/// The part of the gate that asks who writes to memory and who shares it.
class MemoryCheck {
 public:
  MemoryCheck(const Graph& graph, const AliasAnalysis& aliases, const Firing& firing,
              NodeDelta& delta)
      : graph_(graph), aliases_(aliases), firing_(firing), delta_(delta) {}

  /// Whether every read sees what it saw, with the new nodes placed before `position`.
  Decline check_reads(NodeId position);
  /// Whether a matched in-place op can go.
  Decline check_private(NodeId writer);
  /// The same for a call that fills buffers. A rule means by each what it holds after the call.
  Decline check_filled(NodeId writer);
  /// Whether a type that was not inferred can be true.
  Decline check_borrowed_type(const Replacement& replacement) const;
  /// Whether a new value may live in the memory where it would. Comes after `check_reads`.
  Decline check_sharing(const Replacement& replacement);

 private:
  /// Where the memory of a new value comes from.
  struct Provenance {
    ValueId storage;  // New if the firing allocates it.
    bool certain = true;
  };

  /// The stretch in which the match and its replacement read memory. Without a `last`, the match is
  /// all views, to which writes make no difference.
  struct Reads {
    NodeId first;
    NodeId last;
  };

  Provenance provenance_of(ValueId value) const;
  /// Calls `visit` on a storage of each class that a value may lie in, until it returns
  /// true.
  bool any_storage(ValueId value, FunctionRef<bool(ValueId)> visit) const;
  /// Whether all the memory of an old value goes with it, so that a copy can take its place.
  bool owns_memory(ValueId old_value);
  void list_storages();
  ClassId class_of(ValueId storage) const;
  Reads reads();
  bool is_among_reads(NodeId writer);
  Decline check_operands(NodeId node);
  NodeId next_write(ValueId value, NodeId from);
  NodeId later_write(ValueId old_value, ValueId new_value);
  Decline check_same_memory(const Replacement& replacement);
  Decline check_other_memory(const Replacement& replacement, bool shared);

  const Graph& graph_;
  const AliasAnalysis& aliases_;
  const Firing& firing_;
  NodeDelta& delta_;

  NodeId position_;
  std::optional<Reads> reads_;  // Found when a written operand calls for it.
  // Where the replacements lie, sorted; empty if there is only one.
  std::vector<ValueId> old_storages_;
  std::vector<ClassId> new_storages_;
};

}  // namespace reknit::engine
