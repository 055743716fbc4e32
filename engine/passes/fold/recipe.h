#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/eval/evaluator.h"
#include "engine/graph/program.h"

namespace reknit::engine {

/// The calls that make some constants, in a graph of their own where more can be asked of them.
/// A value of that graph is None if it cannot be made, and so is all that is made from it.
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

  /// The first result of a call.
  Datum call(const Op& op, Arguments arguments);
  /// The same for the op of a name, whose arguments after these two have their defaults.
  Datum call(std::string_view name, const Datum& first, const Datum& second = Datum::unbound());

  /// The elements of the tensors, one after another. Empty if one cannot be computed.
  std::vector<double> elements(Arguments tensors, Evaluator& evaluator);

 private:
  bool copy_input(ValueId input);
  bool copy_call(NodeId node);
  void note_copy(ValueId value, const Datum& copy);
  Datum translated(const Datum& argument);
  DType widened(DType dtype) const;
  Arguments append(const Op& op, Arguments arguments);

  const Program& program_;
  const Graph& source_;
  Width width_;
  Graph graph_;
  Region region_;
  std::unordered_map<ValueId, Datum> copies_;
  std::vector<Datum> values_;
  std::vector<const Type*> types_;
  Arena lists_;
};

}  // namespace reknit::engine
