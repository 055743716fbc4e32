#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/passes/fold/constant_nodes.h"
#include "engine/passes/fold/fallback.h"
#include "engine/passes/fold/last_bits.h"
#include "engine/passes/fold/settings.h"
#include "engine/rewrite/gate/gate.h"

namespace reknit::engine {

/// Computes constant values, with reknit's kernels, else with an embedder's, else by the bodies of
/// ops.
class Calculator {
 public:
  struct Answer {
    SparseTable<ValueId, std::optional<Contents>>
        values;  // Those that depend on a failure are absent.
    std::vector<EvalFailure> failures;
  };

  /// Throws Error if the options ask for CUDA and it cannot be used.
  Calculator(const EvaluatorOptions& options, FallbackEvaluator* fallback);

  bool can_compute(const Graph& graph, NodeId node) const;
  /// Whether PyTorch itself can compute the call, on the device where it would run.
  bool can_reproduce(const Graph& graph, NodeId node) const;
  Evaluator& evaluator();
  /// Runs what `wanted` needs, and also `writes` and what they need.
  Answer compute(const ConstantNodes& constants, LastBits& last_bits,
                 std::span<const Region::Wanted> wanted, std::span<const NodeId> writes = {});

 private:
  class Run;

  bool can_compute_itself(const Graph& graph, NodeId node) const;
  bool can_fall_back(const Graph& graph, NodeId node) const;

  EvaluatorOptions options_;
  FallbackEvaluator* fallback_;
  std::optional<Evaluator> evaluator_;  // Made when it is first needed.
};

/// Declines a firing whose new weights would overflow, underflow or be NaN in their dtype, or would
/// not fold although the rule counts on that. `fallback` may be null.
std::shared_ptr<WeightCheck> make_weight_check(FoldSettings settings,
                                               const Definitions& definitions,
                                               FallbackEvaluator* fallback);

}  // namespace reknit::engine
