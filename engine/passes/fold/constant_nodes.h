#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/passes/fold/not_folded_reason.h"
#include "engine/rewrite/rewriter.h"
#include "engine/support/flat_hash.h"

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

  /// The rewriter's analyses must be precise, and stay so for as long as this is asked.
  ConstantNodes(Rewriter& rewriter, Purpose purpose, Veto veto);

  const Program& program() const { return program_; }
  const Graph& graph() const { return graph_; }
  const AliasAnalysis& aliases() const { return aliases_; }

  bool contains(NodeId node) const { return reasons_[node] == NotFoldedReason::None; }
  bool contains(ValueId value) const { return contains(graph_.producer(value)); }
  NotFoldedReason reason(NodeId node) const { return reasons_[node]; }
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
  bool is_exposed(ValueId value) const { return exposed_.contains(aliases_.class_of(value)); }
  /// Whether an op such as `as_strided` may look at the value's storage beyond its elements.
  bool is_observed(ValueId value) const { return observed_.contains(aliases_.class_of(value)); }
  /// Whether only PyTorch's own kernel may compute a call, since a last bit of it decides a step.
  bool needs_own_bits(NodeId node) const;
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
  void scan(BlockId block, NotFoldedReason barrier, Veto veto);
  void scan_subgraphs(Veto veto);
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

  IdVector<NodeId, NotFoldedReason> reasons_;
  std::vector<NodeId> candidates_;
  std::vector<NodeId> rejected_;
  std::vector<ValueId> inputs_;
  std::vector<NodeId> entered_calls_;
  FlatMap<ValueId, ValueId> states_;
  mutable std::optional<std::unordered_set<NodeId>> decisive_;  // Found when first asked.
  // By class of storage.
  std::unordered_set<ValueId> exposed_;
  std::unordered_set<ValueId> observed_;
  std::unordered_map<ValueId, Temporary> temporaries_;
};

/// The calls whose last bits may decide an integer, a comparison or another step, and which two
/// implementations may round differently. The way from the one to the other leads through
/// constants, and through calls that pass a bit on by itself; to a step that rounds, through any
/// call. A constant step whose operands are far from where it changes is decided by none.
std::unordered_set<NodeId> find_decisive_calls(Rewriter& rewriter);

}  // namespace reknit::engine
