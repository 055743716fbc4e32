#pragma once

#include <cstdint>

#include "engine/ops/op.h"
#include "engine/types/strides.h"

namespace reknit::engine {

/// Whether a program in core ATen may call it. That says nothing of ops from elsewhere.
bool is_core(const Op& op);

/// The core op that does what a composite view does, or `rsub`.
struct CoreSpelling {
  enum class Kind : std::uint8_t { None, Permute, Clone, View, Subtraction };

  Kind kind = Kind::None;
  Dims order;  // Of a Permute.
};

/// The first argument is a tensor.
CoreSpelling core_spelling(const Op& op, Arguments arguments);

}  // namespace reknit::engine
