#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/eval/evaluator.h"
#include "engine/graph/program.h"

namespace reknit::engine {

/// Computes the pure calls that reknit has no kernel for.
class FallbackEvaluator {
 public:
  FallbackEvaluator() = default;
  FallbackEvaluator(const FallbackEvaluator&) = delete;
  FallbackEvaluator& operator=(const FallbackEvaluator&) = delete;
  virtual ~FallbackEvaluator() = default;

  /// Whether `evaluate` is worth trying. Asked only of calls whose dtypes a Tensor can have.
  virtual bool covers(const Graph& graph, NodeId node) = 0;
  /// Takes one item for each of `graph.operands(node)`, and gives one for each result, with any
  /// strides. It must not write to the operands. With no answer the call stays in the graph.
  virtual std::optional<std::vector<Contents>> evaluate(const Graph& graph, NodeId node,
                                                        std::span<const Contents> operands) = 0;
};

}  // namespace reknit::engine
