#pragma once

#include <array>

#include "engine/eval/primitives.h"

// From arrays to the simplest loop nest that covers them.

namespace reknit::engine::eval {

struct Recipe {
  Primitive primitive = Primitive::Map;
  Function function = Function::Copy;
  Domain domain = Domain::Int64;
  DimSet serial = 0;  // The dimensions that become steps.
  double initial = 0;
};

inline bool contains(DimSet dims, std::size_t dim) { return dim < 64 && ((dims >> dim) & 1U) != 0; }

/// Runs a task over `sizes`, to which the operands broadcast. They start with the one that is
/// written, and null ones end them.
void run_over(const Extents& sizes, const Recipe& recipe,
              const std::array<const Array*, kMaxOperands>& operands);

}  // namespace reknit::engine::eval
