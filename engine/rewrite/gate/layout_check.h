#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/alias_analysis.h"
#include "engine/analysis/layout_demand.h"
#include "engine/graph/program.h"
#include "engine/rewrite/builder.h"
#include "engine/rewrite/gate/node_delta.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

/// Follows a change of strides forwards, by inferring each user again, until the types agree with
/// those that are recorded. It visits only values whose types must be updated anyway if the firing
/// goes ahead. Strides that are not known may change only where nothing depends on them.
///
/// It follows the other dtypes and shapes that a lowering brings in the same way.
class LayoutCheck {
 public:
  /// A user that the new strides would break, and the replacement that they come from.
  struct LayoutConflict {
    NodeId user;
    std::size_t replacement = 0;
  };

  struct Retyping {
    ValueId value;
    const Type* type = nullptr;
  };

  LayoutCheck(Program& program, const AliasAnalysis& aliases, LayoutDemand& demand,
              Builder& builder, bool relax_strides)
      : program_(program),
        graph_(program.graph),
        aliases_(aliases),
        demand_(demand),
        builder_(builder),
        relax_strides_(relax_strides) {}

  std::optional<LayoutConflict> run(const Firing& firing, NodeDelta& delta);
  /// For replacements that are the very tensors that they replace, and only have other records.
  std::optional<LayoutConflict> follow(const Firing& firing, NodeDelta& delta);

  /// The values downstream that get other strides, after a run without conflict.
  const std::vector<Retyping>& retypings() const { return retypings_; }
  /// The calls that were sure to copy, or to give a view, and may then do either. In their order.
  const std::vector<NodeId>& open_views() const { return open_views_; }
  bool is_idle() const { return changes_.empty(); }
  /// Drops what the last run found.
  void reset() {
    if (!is_idle()) clear();
  }
  void forget() { doomed_.clear(); }

 private:
  struct Change {
    const Type* type;
    std::size_t replacement;
  };

  /// A user that must be inferred again.
  struct Pending {
    NodeId user;
    std::uint32_t replacement;
    std::uint64_t hash;  // Of the use and its new type.
  };

  void clear();
  void follow_pending(NodeDelta& delta);
  NodeId unknown_strides_matter(const Replacement& replacement, const Firing& firing,
                                NodeDelta& delta);
  bool may_share_anew(NodeId user, Arguments after);
  bool may_share_otherwise(NodeId user, Arguments after);
  bool change(const Datum& value, Change change, NodeDelta& delta);
  bool suits_output(UseId use, const Type& before, const Type& after) const;
  bool revisit(NodeId user, NodeDelta& delta);
  Datum as_changed(const Datum& leaf) const;
  bool is_idle_guess(const Datum& result);
  void keep_types(NodeId user, Arguments after);
  bool tips_a_layout(NodeId user);
  bool retype(NodeId user, Arguments after, bool only_strides, std::size_t replacement,
              NodeDelta& delta);
  bool adopt_results(NodeId user, std::size_t replacement, NodeDelta& delta);
  bool object(NodeId user, std::size_t replacement);

  Program& program_;
  const Graph& graph_;
  const AliasAnalysis& aliases_;
  LayoutDemand& demand_;
  Builder& builder_;
  bool relax_strides_;
  bool is_lowering_ = false;

  FlatMap<ValueId, Change> changes_;
  std::vector<Pending> pending_;  // A heap, earliest on top.
  std::uint64_t frontier_ = 0;    // The sum of its hashes, which decides the rest of a walk.
  /// The frontiers that have led to a conflict, and with whom. Many firings along one chain would
  /// each walk to its end otherwise.
  FlatMap<std::uint64_t, NodeId> doomed_;
  std::vector<Retyping> retypings_;
  std::vector<NodeId> open_views_;
  std::optional<LayoutConflict> conflict_;
  std::vector<const Type*> inferred_;
  Arena scratch_;
};

/// Whether two tensors of one shape address their storage alike, strides that are never stepped
/// included.
bool same_layout(const Type& a, const Type& b);

}  // namespace reknit::engine
