#pragma once

#include "engine/ops/op.h"

// What becomes of the last bits, and of the range, of floats in a call.

namespace reknit::engine {

struct Precision {
  double least_normal;  // Below it, a dtype has fewer than its usual bits.
  double epsilon;
};

/// Of an ordinary floating dtype.
Precision precision_of(DType dtype);

/// Whether every implementation gives the same bits: it moves or selects floats, or rounds them
/// once as IEEE 754 says.
bool is_reproducible(const Op& op, Arguments arguments);

/// Whether the last bit of a float operand can change `result` by a whole step, as in a cast to an
/// integer, a comparison or `floor`.
bool is_step_of_floats(const Op& op, Arguments arguments, const Type& result);

/// Whether such a step is of a kind that operands often lie right on, as whole numbers do for
/// `floor`. That is rare for the `argmax` of a layer's results.
bool is_rounding_step(const Op& op);

/// Whether each element of such a step only rises, or only falls, with one element of each operand.
bool is_monotone_step(const Op& op, const Type& result);

/// Whether it can make a number beyond the range of `result` out of operands that are within
/// theirs.
bool may_leave_range(const Op& op, Arguments arguments, const Type& result);

/// Whether the call only adds the argument at `position` to the rest of its result.
bool is_addend(const Op& op, std::size_t position);

}  // namespace reknit::engine
