#pragma once

#include <span>
#include <vector>

#include "engine/definitions/definitions.h"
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
  bool is_observed = false;         // Whether a call may look beyond the elements of its results.
};

struct Outcome {
  std::vector<Held> results;
  std::vector<const Type*> types;  // Of the results, or empty if they are yet to be described.
};

/// What calls run on.
struct Context {
  Machine& machine;
  Types& types;
  const Definitions& definitions;
  std::size_t depth = 0;  // How many bodies are under way.
};

/// Runs one call: as a view, through its kernel or its body, or through those of its twin.
void dispatch(const Context& context, const BoundCall& call, Outcome& outcome);

/// The results of a call as the body of `op` computes them, in any layout. See bodies.cpp.
std::vector<Held> run_body(const Context& context, const Op& op, const BoundCall& call);

const Type* type_of(const Array& array, Device device, Types& types);

}  // namespace reknit::engine::eval
