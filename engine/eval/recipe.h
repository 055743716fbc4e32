#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/eval/evaluator.h"
#include "engine/graph/clone.h"

namespace reknit::engine {

/// The calls that make some constants, in a graph of their own where more can be asked of them.
/// A value of that graph is unbound if it cannot be made, and so is all that is made from it.
class Recipe {
 public:
  /// The dtypes in which it computes: the program's, or float64 and int64.
  enum class Width : std::uint8_t { Own, Double };

  explicit Recipe(const Program& program, Width width = Width::Own)
      : program_(program), source_(program.graph), width_(width) {}

  /// Of a constant, which may be staged.
  Datum copy(ValueId constant);
  /// The copies so far.
  const std::vector<Datum>& values() const { return values_; }

  /// The inputs of the program that they are made from.
  const std::vector<ValueId>& state() const { return state_; }
  GraphBuilder& builder() { return builder_; }

  std::optional<Contents> compute(const Datum& value, Evaluator& evaluator);
  /// The elements of the tensors, one after another. Empty if one cannot be computed.
  std::vector<double> elements(Arguments tensors, Evaluator& evaluator);

 private:
  bool copy_input(ValueId input);
  bool copy_call(NodeId node);
  DType widened(DType dtype) const;

  const Program& program_;
  const Graph& source_;
  Width width_;
  Graph graph_;
  GraphBuilder builder_{graph_, program_.types, Graph::kMain, {.guesses_strides = true}};
  Cloner cloner_{source_, builder_};
  Region region_;
  std::vector<Datum> values_;
  std::vector<ValueId> state_;
};

}  // namespace reknit::engine
