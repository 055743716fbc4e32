#pragma once

#include <cstdint>

#include "engine/ops/op.h"

// What one call does besides computing its results. For an Opaque op every answer is the worst one.

namespace reknit::engine {

enum class Aliasing : std::uint8_t {
  Fresh,  // Each result has a storage of its own.
  View,   // Every result shares the storage of the first argument.
  Maybe,  // Any result may share the storage of any operand or of another result.
};

/// The general cases of two functions below.
namespace detail {
Aliasing aliasing(const Op& op, Arguments arguments);
bool is_pure(const Op& op, Arguments arguments);
}  // namespace detail

/// Exact where the operands' strides settle it, as they mostly do for `reshape`, `contiguous` and
/// `to`.
inline Aliasing aliasing(const Op& op, Arguments arguments) {
  return op.is(Trait::MayShare) ? detail::aliasing(op, arguments) : Aliasing::Fresh;
}
/// The same if the operands have the strides in their types, however unsure those are.
Aliasing recorded_aliasing(const Op& op, Arguments arguments);
/// Whether the strides of the first operand decide if the call gives a view of it. If not, a
/// StrictView raises, and other ops copy.
bool views_by_strides(const Op& op, Arguments arguments);

/// Whether the call may write to the argument at `position`.
bool writes(const Op& op, Arguments arguments, std::size_t position);

/// Whether the call writes nothing, draws no random numbers, and neither checks nor prints, so that
/// it may be dropped, merged or computed ahead of time. Dropout in eval mode is pure.
inline bool is_pure(const Op& op, Arguments arguments) {
  return !op.is(Trait::HasEffects) || detail::is_pure(op, arguments);
}

/// Whether an Assertion passes, judged from its arguments and their types.
Truth assertion_holds(const Op& op, Arguments arguments);

/// Whether the call only moves data, such as `cat`, `clone` or a `reshape` that cannot be a view.
/// It then copies the bytes of its results. This is a cost, and so goes by the recorded strides.
Truth copies(const Op& op, Arguments arguments);

/// Whether swapping the first two arguments of a Commutative op keeps every bit of the result.
/// Which of two NaNs it passes on is left aside, since PyTorch's own loops differ in that.
bool commutes(const Op& op, Arguments arguments);

}  // namespace reknit::engine
