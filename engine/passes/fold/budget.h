#pragma once

#include <cstdint>
#include <vector>

#include "engine/passes/fold/cut.h"

namespace reknit::engine {

/// The size policy: a result is stored if it is small, or if the weights that leave the file pay
/// for it.
class Budget {
 public:
  Budget(Rewriter& rewriter, const ConstantNodes& constants, Cut& cut, std::int64_t small_bytes);

  /// Moves the cut upstream until it keeps to the policy.
  void enforce();
  /// Whether the data behind a constant input leaves the file, once `enforce` has run.
  bool is_freed(ValueId input) const { return !weight_of(input).stays; }

 private:
  /// One storage, which several inputs may hold.
  struct Weight {
    std::int64_t bytes = 0;
    int holders = 0;
    bool stays = false;
    NodeId first_holder;
  };

  const Weight& weight_of(ValueId input) const {
    return weights_[places_.at(constants_.state_behind(input))];
  }
  bool is_small(ValueId value) const;
  bool repeats_tied_weight(ValueId value) const;
  void find_staying_weights();
  bool keep_hopeless();
  SparseTable<NodeId, std::size_t> find_regions() const;
  bool keep_unpaid(bool all);

  const ConstantNodes& constants_;
  const Graph& graph_;
  Cut& cut_;
  std::int64_t small_bytes_;
  Limits& limits_;
  std::vector<Weight> weights_;
  SparseTable<ValueId, std::uint32_t> places_;  // Of the weight that a piece of state holds.
};

/// The bytes of a dense tensor of this type, capped so that sums do not overflow. 0 for a value
/// that is no tensor of static size.
std::int64_t dense_bytes(const Type& type);

}  // namespace reknit::engine
