#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "engine/passes/fold/not_folded_reason.h"
#include "engine/passes/fold/scope.h"
#include "engine/rewrite/rewriter.h"
#include "engine/support/flat_hash.h"
#include "engine/support/sparse_table.h"

namespace reknit::engine {

/// The nodes whose results can be computed before the program runs: pure calls on constants, and
/// in-place calls on a private temporary if every write to it is constant.
class ConstantNodes {
 public:
  enum class Purpose : std::uint8_t {
    Folding,    // State needs data. Branches and regions are looked into.
    Splitting,  // It needs none. A call with subgraphs is constant as a whole, or not at all.
  };
  /// Asked of each call that would otherwise be constant.
  using Veto = FunctionRef<NotFoldedReason(NodeId)>;

  /// Memory that the program allocates and then writes to.
  struct Temporary {
    std::vector<NodeId> nodes;  // Those that make, view or write it, up to the last write.
    NodeId last_write;
  };

  /// It holds until the next edit. With precise analyses and the whole scope, it misses nothing.
  ConstantNodes(Rewriter& rewriter, const FoldScope& scope, Purpose purpose, Veto veto);

  const Program& program() const { return program_; }
  const Graph& graph() const { return graph_; }
  const AliasAnalysis& aliases() const { return aliases_; }

  bool contains(NodeId node) const { return reasons_.at(node) == NotFoldedReason::None; }
  bool contains(ValueId value) const { return contains(graph_.producer(value)); }
  NotFoldedReason reason(NodeId node) const { return reasons_.at(node); }
  /// The calls that were constant before any was excluded, block by block and in order.
  const std::vector<NodeId>& candidates() const { return candidates_; }
  /// The calls that were vetoed or excluded, without those that only depend on them.
  const std::vector<NodeId>& rejected() const { return rejected_; }
  /// The constant inputs of all blocks.
  const std::vector<ValueId>& inputs() const { return inputs_; }
  /// The state that an input stands for; none for any other value.
  ValueId state_behind(ValueId value) const;
  /// The calls whose subgraphs were looked into, each before those inside it.
  const std::vector<NodeId>& entered_calls() const { return entered_calls_; }

  /// Whether a call needs no more of an operand than its type, as `zeros_like` does.
  bool needs_only_type(NodeId node, const Datum& operand) const;
  /// Whether the caller, or whoever holds its block, could tell if the value's memory lasted.
  bool is_exposed(ValueId value) const;
  /// Whether an op such as `as_strided` may look at the value's storage beyond its elements.
  bool is_observed(ValueId value) const;
  /// Null unless the value lies in one.
  const Temporary* temporary_of(ValueId value) const;
  /// Visits the temporaries that have `node` among theirs.
  void for_each_temporary(NodeId node, FunctionRef<void(const Temporary&)> visit) const;

  /// The calls that must run for these nodes to, themselves included, in order.
  std::vector<NodeId> with_sources(std::span<const NodeId> nodes) const;

  /// Takes a node out, with all that depends on it.
  void exclude(NodeId node, NotFoldedReason reason);

 private:
  void add_input(ValueId input, ValueId state);
  void scan_input(NodeId node);
  void scan(NodeId node, NotFoldedReason barrier, Veto veto);
  NotFoldedReason open(BlockId block);
  bool enter(BlockId block);
  void note_observer(NodeId node);
  bool reads_only_constants(NodeId node) const;
  NotFoldedReason judge(NodeId node, Veto veto) const;
  NotFoldedReason judge_effects(NodeId node, Veto veto) const;
  bool carries_constant(UseId use) const;
  bool is_written(ValueId value) const;
  void join_temporaries(NodeId node);

  Rewriter& rewriter_;
  const Program& program_;
  const Graph& graph_;
  const AliasAnalysis& aliases_;
  Purpose purpose_;
  bool is_whole_;
  SparseTable<NodeId, NotFoldedReason> reasons_;
  SparseTable<BlockId, bool> is_in_loop_;
  std::vector<NodeId> candidates_;
  std::vector<NodeId> rejected_;
  std::vector<ValueId> inputs_;
  std::vector<NodeId> entered_calls_;
  SparseTable<ValueId, ValueId> states_;
  FlatSet<ClassId> exposed_;  // In subgraphs.
  FlatSet<ClassId> observed_;
  std::unordered_map<ClassId, Temporary> temporaries_;
};

}  // namespace reknit::engine
