#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>

#include "engine/graph/program.h"
#include "engine/ops/effects.h"
#include "engine/support/flat_hash.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

struct SubgraphCall;
using ClassId = Id<struct ClassTag>;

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
    kPassed = 1U << 7U,    // Holds an operand of a call with subgraphs.
  };

  explicit AliasAnalysis(const Program& program) : program_(program), graph_(program.graph) {
    analyze();
  }

  /// Starts again, which makes the facts precise.
  void analyze();

  ValueId storage_of(ValueId value) const { return cell_of(label_of(value)).owner; }
  ClassId class_of(ValueId value) const {
    const ClassId label = label_of(value);
    if (cell_of(label).parent) [[unlikely]]
      return root_of(label);
    return label;
  }
  unsigned facts(ValueId value) const { return cell_of(class_of(value)).facts; }
  /// Whether some call acts on this very tensor as an object, as `register_hook` does.
  bool is_identified(ValueId value) const { return cells_[value].identified; }
  bool has_identified_result(NodeId node) const { return identified_.contains(node); }
  bool any_identified() const { return any_writes() && !identified_.empty(); }

  /// Whether any class is written or reshaped. If not, the order of reads is free.
  bool any_writes() const { return !writers_.empty(); }

  /// The first node from `from` on that writes to the class of `value`, those `ignored` aside.
  NodeId next_write(ValueId value, NodeId from, FunctionRef<bool(NodeId)> ignored) const;

  struct NearestWrites {
    NodeId before;
    NodeId after;
    bool reshapes = false;
  };
  static constexpr std::size_t kManyOperands = 32;
  /// The writes to any operand that are nearest to a call with many of them. It is remembered.
  NearestWrites writes_around(NodeId node) const;

  // What the rewriter reports.

  void placed(NodeId node);
  void erasing(NodeId node) {
    if (graph_.op(node).is_any(Trait::Mutating, Trait::Opaque)) drop_writes(node);
  }
  /// The strides of the node's operand have become unknown, and with them whether it copies.
  void may_view(NodeId node);
  /// The uses of `old_value` are about to go to `new_value`, and so its views will be views of
  /// that.
  void replacing(ValueId old_value, ValueId new_value);
  /// The same where `new_value` is all that the new nodes of an edit are for.
  void replacing_by_new(ValueId old_value, ValueId new_value, std::span<const NodeId> added);
  /// The nodes of a subgraph are about to be placed again, where its input is an operand.
  void bind(ValueId input, ValueId operand) { cells_[input].label = label_of(operand); }

 private:
  /// Of a value, and of the storage whose label has the same number.
  struct Cell {
    ClassId label;           // Of the value's storage.
    ValueId owner;           // The value that allocated the storage.
    mutable ClassId parent;  // Towards the root of its class; none at the root.
    std::uint8_t facts = 0;  // At the root of a class.
    bool identified = false;
  };
  /// A search of the views of one storage, a use at a time.
  struct Walk {
    PlainVector<ValueId> values;
    std::size_t entered = 0;
    UseId next_use;
  };
  struct InOrder {
    const Graph* graph;
    bool operator()(NodeId a, NodeId b) const { return graph->precedes(a, b); }
  };
  using Writers = std::set<NodeId, InOrder>;

  ClassId label_of(ValueId value) const { return cells_[value].label; }
  const Cell& cell_of(ClassId label) const { return cells_[ValueId(label.index())]; }
  Cell& cell_of(ClassId label) { return cells_[ValueId(label.index())]; }
  [[gnu::noinline]] ClassId root_of(ClassId at) const;
  void add_cells();
  bool has_relations(NodeId node) const;
  [[gnu::noinline]] void add_relations(NodeId node);
  void note(ValueId value, unsigned facts) { cell_of(class_of(value)).facts |= facts; }
  void note_write(ValueId value, NodeId writer);
  void identify(ValueId value);
  void merge(ValueId a, ValueId b);
  void merge_all(NodeId node);
  void add_effects(NodeId node);
  void add_subgraph_call(NodeId node, const SubgraphCall& call);
  void merge_inputs(BlockId block);
  void observe_outputs(BlockId block);

  // Edits; see alias_updates.cpp.
  Arguments views_made_by(UseId use, ClassId label) const;
  void hand_down(ValueId value, ClassId old_label, ValueId new_value);
  bool cut_off_views(ValueId value, ClassId spare);
  bool advance(Walk& walk, ClassId label, ValueId barrier) const;
  void take_over(std::span<const ValueId> values, ValueId barrier, ClassId from, ClassId to);
  void drop_writes(NodeId node);
  void drop_writer(ClassId written, NodeId writer);

  const Program& program_;
  const Graph& graph_;
  IdVector<ValueId, Cell> cells_;
  std::unordered_map<ClassId, Writers> writers_;
  FlatSet<NodeId> identified_;
  mutable std::unordered_map<NodeId, NearestWrites> nearest_writes_;
  Walk below_;
  Walk above_;
};

}  // namespace reknit::engine
