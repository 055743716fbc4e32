#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/passes/fold/calculator.h"
#include "engine/passes/fold/cut.h"
#include "engine/passes/fold/lineage.h"
#include "engine/passes/fold/settings.h"
#include "engine/rewrite/structural_edit.h"

namespace reknit::engine {

class Budget;

/// What one round of folding would store, worked out and computed without an edit.
class FoldPlan {
 public:
  struct Stored {
    ValueId value;
    const Type* type = nullptr;  // Dense.
    std::shared_ptr<const Blob> blob;
    bool is_computed = true;   // If not, it is a weight's own data, seen in another way.
    bool stays_apart = false;  // From equal constants, which a `cond` or a loop may take too.
  };

  /// Values that can only be replaced together, and the calls that must then go although they
  /// write.
  struct Step {
    std::vector<Stored> values;
    std::vector<NodeId> erased;  // Last first.
  };

  FoldPlan(Rewriter& rewriter, const FoldScope& scope, const FoldSettings& settings,
           Calculator& calculator, LastBits& last_bits);

  const ConstantNodes& constants() const { return constants_; }

  /// Settles the cut and computes its edge. The steps may be taken in order, up to any one.
  std::vector<Step> settle(std::int64_t small_bytes);

  // After `settle`.

  NotFoldedReason reason(NodeId node) const {
    return cut_ ? cut_->reason(node) : constants_.reason(node);
  }
  /// Of a node whose reason is Failed.
  const EvalFailure& failure(NodeId node) const { return failures_.at(node); }

 private:
  NotFoldedReason veto_call(NodeId node) const;
  NotFoldedReason veto_edge(ValueId value);
  const Type* dense_type(const Datum& value);
  bool compute_edge(const Budget& budget);
  std::shared_ptr<const Blob> data_to_take_over(ValueId value, const Budget& budget) const;
  std::vector<Step> steps();

  Rewriter& rewriter_;
  Program& program_;
  const Graph& graph_;
  const FoldSettings& settings_;
  Calculator& calculator_;
  LastBits& last_bits_;
  Gate& gate_;
  ConstantNodes constants_;
  SparseTable<NodeId, Lineage> lineages_;
  std::optional<Cut> cut_;
  SparseTable<ValueId, Stored> stored_;
  std::unordered_map<NodeId, EvalFailure> failures_;
};

/// What the summary of a run says of the constant calls that a settled plan leaves.
std::vector<std::string> notes_on(const FoldPlan& plan);

/// Counts them by reason, for a profile.
void tally_declines(const FoldPlan& plan, Tally& tally);

/// Why `fold` leaves a call in the graph, as a clause; empty if it would not. It edits nothing, but
/// surveys the whole program, and computes what would fold.
std::string why_not_folded(Rewriter& rewriter, const FoldSettings& settings, NodeId node,
                           FallbackEvaluator* fallback);

}  // namespace reknit::engine
