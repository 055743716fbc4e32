#pragma once

#include <cstdint>
#include <vector>

#include "engine/ops/op.h"

// How what is unsure in the types of a call's operands reaches those of its results.

namespace reknit::engine {

/// `results` were inferred as if the operands' types were sure, and their strides may be guessed.
void pass_on_doubts(const Op& op, Arguments arguments, bool guessed, Types& types,
                    std::vector<const Type*>& results);

/// The same for one result. It leaves the sizes as they are.
Type with_doubts(const Op& op, Arguments arguments, std::size_t position, Type result);

/// A number other than 0, which two results share only if they have the same shape: it stands for
/// the op, its literal arguments, the shapes of its operands and the position of the result.
std::uint64_t shape_key_of(const Op& op, Arguments arguments, std::size_t position);

/// The type as tracing took it to be, which is what files hold.
const Type& as_recorded(const Type& type, Types& types);
const Type& as_recorded(const Type&& type, Types& types) = delete;

}  // namespace reknit::engine
