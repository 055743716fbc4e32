#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "engine/ops/op.h"
#include "engine/support/arena.h"
#include "engine/support/id.h"

namespace reknit::engine {

/// Where a node, a subgraph or an output came from. Only the reader of its file knows more.
using OriginId = Id<struct OriginTag>;

/// One place where a node reads a value.
struct Use {
  Datum* argument = nullptr;  // The value as it stands among the user's arguments.
  NodeId user;
  UseId previous;  // Among the uses of the same value.
  UseId next;

  const Datum& value() const { return *argument; }
};

/// The main graph or a subgraph. It cannot see the values of another block.
struct Block {
  std::string name;
  std::vector<ValueId> inputs;
  NodeId first;   // Input nodes come first,
  NodeId last;    // and the output node last.
  NodeId parent;  // The call that holds a subgraph.
  OriginId origin;
};

/// A forward range over a linked list of ids. `Next` gives an id's successor.
template <class Key, class Next>
class Chain {
 public:
  struct Iterator {
    using value_type = Key;
    using difference_type = std::ptrdiff_t;

    Key operator*() const { return at; }
    Iterator& operator++() { return at = next(at), *this; }
    Iterator operator++(int) { return std::exchange(*this, {next(at), next}); }
    bool operator==(const Iterator& other) const { return at == other.at; }

    Key at;
    Next next;
  };

  Chain(Key first, Next next) : first_{first, next} {}
  Iterator begin() const { return first_; }
  Iterator end() const { return {Key(), first_.next}; }

 private:
  Iterator first_;
};

/// How to take back some edits: by these steps, from the last to the first.
using UndoLog = std::deque<std::function<void()>>;

/// A program's nodes and values in SSA form. All blocks share the flat arrays, so one side table
/// serves them all. Ids are never reused, and arguments and results never move.
///
/// A node is first *staged*: it has an id and typed results, but is in no block and counts as no
/// use. Staged nodes are either placed or rolled back, which makes an edit a transaction.
class Graph {
  struct NextNode {
    const Graph* graph = nullptr;
    NodeId operator()(NodeId node) const { return graph->next(node); }
  };
  struct NextUse {
    const Graph* graph = nullptr;
    UseId operator()(UseId use) const { return graph->uses_[use].next; }
  };

 public:
  static constexpr BlockId kMain{0};

  /// Starts with an empty main block.
  Graph();

  // Nodes.

  const Op& op(NodeId node) const { return *nodes_[node].op; }
  /// One for each parameter of the op, normalized.
  Arguments arguments(NodeId node) const { return {nodes_[node].data, nodes_[node].arity}; }
  /// The arguments as rules see them: with symbolic sizes for implicit ones.
  Arguments resolved_arguments(NodeId node, Arena& scratch) const {
    if (nodes_[node].implicit_sizes) [[unlikely]]
      return resolve_into(node, scratch);
    return arguments(node);
  }
  std::span<const Datum> results(NodeId node) const {
    return {nodes_[node].data + nodes_[node].arity, nodes_[node].result_count};
  }
  const Datum& result(NodeId node) const { return results(node).front(); }
  /// Whether it gives one value, and not a list of one.
  bool has_one_result(NodeId node) const { return nodes_[node].one_result; }
  /// The values among the arguments, from left to right.
  std::span<const Use> operands(NodeId node) const {
    const Node& n = nodes_[node];
    return {n.operand_count == 0 ? nullptr : &uses_[n.first_operand], n.operand_count};
  }
  /// The id of `operands(node)[position]`. A node's operands have consecutive ids.
  UseId operand(NodeId node, std::size_t position) const {
    return UseId(nodes_[node].first_operand.index() + position);
  }
  /// How many uses all its results have together.
  std::uint32_t use_count(NodeId node) const { return nodes_[node].use_count; }
  /// Whether it is in a block: placed, and not erased.
  bool is_live(NodeId node) const { return nodes_[node].live; }
  bool is_call(NodeId node) const { return !op(node).is(Trait::Boundary); }
  /// Whether one of its arguments is a subgraph.
  bool has_blocks(NodeId node) const { return nodes_[node].has_blocks; }
  BlockId block_of(NodeId node) const { return nodes_[node].block; }
  OriginId origin(NodeId node) const { return nodes_[node].origin; }

  // Order within a block.

  NodeId next(NodeId node) const { return nodes_[node].next; }
  NodeId previous(NodeId node) const { return nodes_[node].previous; }
  bool precedes(NodeId a, NodeId b) const { return nodes_[a].rank < nodes_[b].rank; }
  /// An order of all nodes: block by block, and within a block as above.
  bool comes_first(NodeId a, NodeId b) const {
    return block_of(a) == block_of(b) ? precedes(a, b) : block_of(a) < block_of(b);
  }
  /// Inputs, calls and the output node. The current node must not be erased while iterating.
  Chain<NodeId, NextNode> nodes(BlockId block) const { return {blocks_[block].first, {this}}; }

  // Values.

  NodeId producer(ValueId value) const { return values_[value].producer; }
  /// Its position among its producer's results.
  std::size_t position(ValueId value) const {
    return value.index() - nodes_[producer(value)].first_result.index();
  }
  const Datum& value(ValueId value) const { return results(producer(value))[position(value)]; }
  const Type& type(ValueId id) const { return value(id).type(); }
  bool is_used(ValueId value) const { return static_cast<bool>(values_[value].first_use); }
  Chain<UseId, NextUse> uses(ValueId value) const { return {values_[value].first_use, {this}}; }
  const Use& use(UseId use) const { return uses_[use]; }
  NodeId user(UseId use) const { return uses_[use].user; }
  /// A wish, which need not be unique, and may be empty.
  std::string_view name(ValueId value) const {
    return names_.contains(value) ? names_[value] : std::string_view();
  }

  // Blocks.

  const Block& block(BlockId block) const { return blocks_[block]; }
  Arguments outputs(BlockId block) const { return arguments(blocks_[block].last).front().items(); }
  /// A block and the subgraphs of its live nodes, each before those inside it.
  std::vector<BlockId> live_blocks(BlockId top = kMain) const;

  /// Live nodes other than inputs and outputs, subgraphs included.
  std::size_t call_count() const { return call_count_; }
  const auto& declared_ops() const { return declared_ops_; }  // That it has called, by id.
  /// False only if no node has ever had an op with this trait.
  bool may_have(Trait trait) const { return (traits_ & bit_of(trait)) != 0; }
  /// One more than the highest id, for side tables.
  std::size_t node_capacity() const { return nodes_.size(); }
  std::size_t value_capacity() const { return values_.size(); }
  std::size_t use_capacity() const { return uses_.size(); }
  std::size_t block_capacity() const { return blocks_.size(); }
  /// Makes room for about so many more values, and for rewriting them.
  void reserve(std::size_t values);

  // Building. Once a program is read, all edits go through the Rewriter.

  BlockId add_block(std::string name, OriginId origin = {});
  void describe_block(BlockId block, std::string name, OriginId origin = {});
  /// Inserts an input at `position` among the block's inputs, by default last.
  Datum add_input(BlockId block, const Type* type, std::size_t position = kLast);
  /// Stages a node and places it last in `block`.
  NodeId append(BlockId block, const Op& op, Arguments arguments,
                std::span<const Type* const> result_types, OriginId origin = {});
  /// The same with the arguments as they are spelled, for a node whose operands' types cannot yet
  /// be believed. It awaits `normalize_arguments`.
  NodeId append_spelled(BlockId block, const Op& op, Arguments arguments,
                        std::span<const Type* const> result_types, OriginId origin = {});
  /// Leaves the operands as they are. If anything changes, returns the arguments as they were.
  Arguments normalize_arguments(NodeId node);
  void set_outputs(BlockId block, Arguments outputs);
  void set_name(ValueId value, std::string_view name);

  // Editing.

  struct Checkpoint {
    std::size_t nodes = 0;
    std::size_t values = 0;
    std::size_t uses = 0;
    Arena::Mark data;
  };

  Checkpoint checkpoint() const {
    return {nodes_.size(), values_.size(), uses_.size(), data_.mark()};
  }
  /// While there is a log, each edit of placed nodes records how it is undone.
  void set_undo_log(UndoLog* log) { undo_log_ = log; }
  /// Copies and normalizes the arguments.
  NodeId stage(const Op& op, Arguments arguments, std::span<const Type* const> result_types) {
    return stage(op, arguments, result_types, true);
  }
  /// Forgets the nodes that were staged since `checkpoint`. None of them may have been placed.
  void roll_back(const Checkpoint& checkpoint);
  void place(NodeId staged, NodeId before, OriginId origin);
  /// Moves a live node, possibly to another block.
  void move(NodeId node, NodeId before);
  /// Removes a call whose results are unused, with its subgraphs.
  void erase(NodeId node);
  /// Drops those of these inputs of a block that are unused, in one pass.
  void erase_inputs(BlockId block, std::vector<ValueId> unwanted);
  /// `inputs` are those of the block, in another order.
  void reorder_inputs(BlockId block, std::vector<ValueId> inputs);

  void replace_uses(ValueId old_value, Datum new_value);
  void set_operand(UseId use, Datum value);
  /// Changes a value's type, wherever it is mentioned.
  void retype(ValueId value, const Type* type);

 private:
  static constexpr std::size_t kLast = -1;

  struct Node {
    const Op* op = nullptr;
    Datum* data = nullptr;   // The arguments, then the results.
    std::uint64_t rank = 0;  // Increases along the block, with gaps for insertions.
    NodeId previous;
    NodeId next;
    UseId first_operand;
    std::uint32_t operand_count = 0;
    ValueId first_result;
    std::uint32_t result_count = 0;
    std::uint32_t use_count = 0;
    BlockId block;
    OriginId origin;
    std::uint16_t arity = 0;
    bool live : 1 = false;
    bool one_result : 1 = false;
    bool implicit_sizes : 1 = false;
    bool has_blocks : 1 = false;
  };
  static_assert(sizeof(Node) == 64);

  struct Value {
    NodeId producer;
    UseId first_use;
  };

  struct DatumHash {
    std::size_t operator()(const Datum& datum) const { return datum.hash(); }
  };

  NodeId stage(const Op& op, Arguments arguments, std::span<const Type* const> result_types,
               bool normalizes);
  bool respell(Datum& argument, const Datum& spelling);
  Arguments resolve_into(NodeId node, Arena& scratch) const;
  void keep_alive(const Op& op);
  void adopt(Datum& argument, NodeId user);
  void adopt_list(Datum& list, NodeId user);
  void erase_subgraphs(NodeId node);
  Datum intern(const Datum& literal);
  template <class Step>
  void on_undo(const Step& step) {
    if (undo_log_ != nullptr) [[unlikely]]
      log(step);
  }
  template <class Step>
  [[gnu::noinline]] void log(Step step) {
    undo_log_->emplace_back(std::move(step));
  }
  void set_inputs(BlockId block, std::vector<ValueId> inputs);
  void discard(NodeId node);
  void link(NodeId node, BlockId block, NodeId before);
  void unlink(NodeId node);
  void assign_rank(NodeId node);
  void link_use(UseId use);
  void unlink_use(UseId use);

  IdVector<NodeId, Node> nodes_;
  IdVector<ValueId, Value> values_;
  IdVector<UseId, Use> uses_;
  IdVector<BlockId, Block> blocks_;
  IdVector<ValueId, std::string_view> names_;
  std::size_t call_count_ = 0;
  std::uint64_t traits_ = 0;
  UndoLog* undo_log_ = nullptr;
  std::map<std::uint32_t, std::shared_ptr<const Op>> declared_ops_;  // Kept alive for their calls.

  Arena data_;      // Rolled back with staged nodes.
  Arena interned_;  // Names, and what `literals_` points to.
  Arena scratch_;
  std::unordered_set<Datum, DatumHash> literals_;
};

bool is_output(const Graph& graph, ValueId value);

/// Whether a call's only effect is to write to its first operand, which it returns.
bool is_in_place(const Graph& graph, NodeId node);

/// Whether it is a custom call whose only effect is to write to operands, and that returns none.
bool fills_buffers(const Graph& graph, NodeId node);

/// Calls `visit` on each tensor that the schema of a call marks as written.
template <class Visit>
void for_each_written(const Graph& graph, NodeId node, const Visit& visit) {
  const std::vector<Parameter>& parameters = graph.op(node).parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].written) continue;
    for_each_leaf(graph.arguments(node).subspan(i, 1), [&](const Datum& leaf) {
      if (leaf.is_tensor()) visit(leaf);
    });
  }
}

/// Whether a call can be part of a chain: it makes one tensor of its first argument.
inline bool is_link(const Graph& graph, NodeId node) {
  return graph.has_one_result(node) && graph.result(node).is_tensor() &&
         !graph.arguments(node).empty() && graph.arguments(node).front().is_tensor();
}

/// What a rule calls the outcome of a node: its value, the list of its results, or the node itself
/// if it has none.
inline Datum outcome_of(const Graph& graph, NodeId node) {
  const Arguments results = graph.results(node);
  if (graph.has_one_result(node)) return results.front();
  return results.empty() && !graph.op(node).returns_many() ? Datum::of(node) : Datum::list(results);
}

}  // namespace reknit::engine
