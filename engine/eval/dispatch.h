#pragma once

#include <span>
#include <vector>

#include "engine/eval/kernels/kernels.h"

namespace reknit::engine::eval {

/// A call whose operands are all at hand.
struct BoundCall {
  const Op& op;
  Arguments arguments;  // As a Call takes them, with the tensors' actual types.
  std::span<const Array> tensors;
  std::span<const Datum> recorded;  // The node's results.
  bool is_as_recorded = false;      // Whether the operands have their recorded types.
  bool precedes_write = false;      // Whether it can matter if a result is a view.
};

struct Outcome {
  std::vector<Held> results;
  std::vector<const Type*> types;  // Of the results, or empty if they are yet to be described.
};

/// Runs one call: as a view, through its kernel, or through the kernel of its twin.
void dispatch(Machine& machine, Types& types, const BoundCall& call, Outcome& outcome);

}  // namespace reknit::engine::eval
