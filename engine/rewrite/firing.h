#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dsl/ir/rule.h"
#include "engine/graph/graph.h"

namespace reknit::engine {

/// Why a firing did not happen. It is cheap to make, and `describe` words it on demand.
struct Decline {
  enum class Reason : std::uint8_t {
    None,
    NoChange,
    NoAnswer,  // An expression of the rewrite had no value.
    OutOfFuel,
    Once,
    // About a new call of `op`.
    Invalid,
    NoInference,
    NotCore,
    NewEffect,
    Autocast,
    NoSize,
    ConstantInLoop,
    // About a call of `op`, new or matched.
    RankVaries,
    UnknownStrides,
    Rounds,
    DimOrder,
    Unfoldable,
    WeightOverflows,
    WeightUnderflows,
    // About `old_value` and `new_value`.
    NotAValue,
    Type,
    ReplacedTwice,
    // About `node`.
    InputCheck,
    Converts,
    OtherDtype,
    Closed,
    TagsDiffer,
    Quantized,
    Effect,
    Identity,
    AssertNotProved,
    WriteIsSeen,
    ReadBeforeFill,
    Order,
    ReadCrossesWrite,
    WrittenLater,
    StorageObserved,
    Reshaped,
    OutputAlias,
    OperandAlias,  // Of a call of `op`.
    Layout,
    UserUntyped,
    Saved,
    MultiView,
    LazyBit,
    // About the whole firing, with the bytes added in `new_value` and removed in `old_value`.
    CopiesMore,
  };

  Reason reason = Reason::None;
  NodeId node;
  const Op* op = nullptr;
  Datum old_value;
  Datum new_value;
  std::string_view cause;  // A clause that says more. It lasts until the next firing begins.
  bool repair_costs_more = false;  // A copy would have repaired it, but not paid.

  explicit operator bool() const {
    return __builtin_expect(static_cast<long>(reason != Reason::None), 0) != 0;
  }
  /// Whether it follows from the matched calls alone, whatever the rest of the program is.
  bool is_local() const;
};

/// A sentence without its full stop, such as "`add_3` writes to this storage later".
std::string describe(const Decline& decline, const Graph& graph);

/// A few words that all declines for this reason share.
std::string_view summary_of(Decline::Reason reason);

/// A node by the name of its result, or else by its op.
std::string label_of(NodeId node, const Graph& graph);

struct Replacement {
  Datum old_value;
  Datum new_value;
};

/// What a new value is to the old one at run time.
enum class Relation : std::uint8_t { EqualTensor, SameTensor };

struct Tagging {
  ValueId value;
  std::string key;
  Datum tag;
};

/// A transaction that is open. Its new nodes are staged in the graph, after `start`.
struct Firing {
  struct Policy {
    const dsl::Rule* rule = nullptr;  // Null for a pass, which only merges equal calls.
    bool cheaper = false;
    bool lowering = false;
    bool leaves_core = false;
    bool once = false;
    /// The rule has asked that weights be stored, so what it computes from them must fold.
    bool expects_folding = false;
    /// For a trial that computes the result: a final call is taken to be valid where inference
    /// cannot tell, so that the evaluator shows whether it is.
    bool presumes_valid = false;
    /// Its steps depend on each other, so each is made at once and logged; see StructuralEdit.
    bool structural = false;

    bool is_users() const { return rule != nullptr && !rule->shipped; }
  };

  Policy policy;
  Graph::Checkpoint start;
  PlainVector<NodeId> matched;  // One may be listed several times.
  PlainVector<Replacement> replacements;
  PlainVector<NodeId> deleted;  // Asserts.
  std::vector<Tagging> tags;
  bool has_open_strides = false;  // A new call has a type whose strides nobody vouches for.
  Decline decline;                // Set by the first step that fails.
  /// A limit on work that a step has reached, and that may be why it is declined.
  mutable std::string_view limit;

  bool is_new(NodeId node) const { return node.index() >= start.nodes; }
  bool is_new(ValueId value) const { return value.index() >= start.values; }
};

/// What a transaction has changed, once it is committed.
struct Changes {
  std::string_view name;  // Of the rule or pass; empty if it is no firing.
  std::size_t count = 0;
  PlainVector<NodeId> placed;
  PlainVector<NodeId> erased;  // One that has moved is placed too.
  PlainVector<ValueId> replaced;
  PlainVector<UseId> rewired;      // The uses that those had.
  PlainVector<ValueId> relabeled;  // They have another type or another tag.
  /// Those that went further down their block, in order, each with the node that had followed it.
  std::vector<std::pair<NodeId, NodeId>> postponed;

  void clear() {
    placed.clear();
    erased.clear();
    replaced.clear();
    rewired.clear();
    relabeled.clear();
    postponed.clear();
  }
};

}  // namespace reknit::engine
