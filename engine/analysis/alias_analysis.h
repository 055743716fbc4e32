#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>

#include "engine/graph/program.h"
#include "engine/ops/effects.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

struct SubgraphCall;

/// Which values share memory, who writes to it, and who can see it.
///
/// A value's *storage* is the value that certainly allocated its memory. Storages that may be
/// one, such as tied weights or the operands of an unknown op, form a *class*, and facts are kept
/// by class. Each block is analysed by itself: its inputs are external, its outputs escape, and
/// what it does to them is charged to the call that holds it.
///
/// Edits keep the facts safe but not precise, so that they cost no more than the edit itself.
class AliasAnalysis {
 public:
  enum Fact : std::uint8_t {
    kExternal = 1U << 0U,  // Holds an input or state, which outlives the call.
    kEscapes = 1U << 1U,   // Holds an output.
    kWritten = 1U << 2U,
    kObserved = 1U << 3U,  // An op such as `as_strided` sees more than its operand's elements.
    kReshaped = 1U << 4U,  // An op changes sizes in place, so recorded types hold only for a while.
    kMerged = 1U << 5U,    // Holds several storages.
    kLazy = 1U << 6U,      // Holds a view whose conjugate or negative bit may be set.
  };

  explicit AliasAnalysis(const Program& program) : program_(program), graph_(program.graph) {
    analyze();
  }

  /// Starts again, which makes the facts precise.
  void analyze();

  ValueId storage_of(ValueId value) const { return cells_[value].storage; }
  ValueId class_of(ValueId value) const {
    const ValueId storage = storage_of(value);
    return cells_[storage].parent ? root_of(storage) : storage;
  }
  unsigned facts(ValueId value) const { return cells_[class_of(value)].facts; }
  /// Whether some call acts on this very tensor as an object, as `register_hook` does.
  bool is_identified(ValueId value) const { return cells_[value].identified; }
  /// Whether any class is written or reshaped. If not, the order of reads is free.
  bool any_writes() const { return !writers_.empty(); }

  /// The first node from `from` on that writes to the class of `value`, those `ignored` aside.
  NodeId next_write(ValueId value, NodeId from, FunctionRef<bool(NodeId)> ignored) const;

  // What the rewriter reports.

  void placed(NodeId node);
  void erasing(NodeId node);
  /// The strides of the node's operand have become unknown, and with them whether it copies.
  void may_view(NodeId node);
  /// The uses of `old_value` are about to go to `new_value`, and so its views will be views of
  /// that.
  void replacing(ValueId old_value, ValueId new_value);

 private:
  struct Cell {
    ValueId storage;
    mutable ValueId parent;  // Of a storage, towards the root of its class; none at the root.
    std::uint8_t facts = 0;  // At the root of a class.
    bool identified = false;
  };

  struct InOrder {
    const Graph* graph;
    bool operator()(NodeId a, NodeId b) const { return graph->precedes(a, b); }
  };
  using Writers = std::set<NodeId, InOrder>;

  [[gnu::noinline]] ValueId root_of(ValueId at) const;
  void add(NodeId node);
  [[gnu::noinline]] void add_relations(NodeId node, Aliasing sharing);
  void note(ValueId value, unsigned facts) { cells_[class_of(value)].facts |= facts; }
  void note_write(ValueId value, NodeId writer);
  void identify(ValueId value);
  void merge(ValueId a, ValueId b);
  void merge_all(NodeId node);
  void hand_down(ValueId value, ValueId old_storage, ValueId new_value);
  void add_effects(NodeId node);
  void add_subgraph_call(NodeId node, const SubgraphCall& call);
  void merge_inputs(BlockId block);
  void observe_outputs(BlockId block);

  const Program& program_;
  const Graph& graph_;
  IdVector<ValueId, Cell> cells_;
  std::unordered_map<ValueId, Writers> writers_;  // By the root of a class.
  std::vector<ValueId> pending_;
};

}  // namespace reknit::engine
