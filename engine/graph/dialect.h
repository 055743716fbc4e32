#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/ops/core_spelling.h"

namespace reknit::engine {

/// What a program keeps to, and so must its rewrites.
struct Dialect {
  bool functional = false;     // It claims to hold no in-place op.
  bool core = false;           // Core ATen, as after `run_decompositions()`.
  bool copying_views = false;  // `view_copy` for `view`, as in ExecuTorch.
  /// Whether its runtime lays each tensor out as recorded, and takes memory for what it expects, as
  /// ExecuTorch does.
  bool fixed_dim_orders = false;
  /// The ops outside core ATen that a core program calls, or that its source has kept whole.
  std::vector<const Op*> preserved;

  /// A functional program whose source says no more keeps to what its calls do.
  void learn_from(const Graph& graph);

  bool allows(const Op& op) const { return !core || is_core(op); }
  /// Whether a core program has this op all the same, or its copying twin.
  bool preserves(const Op& op) const;
};

}  // namespace reknit::engine
