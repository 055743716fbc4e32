#pragma once

#include <string>
#include <vector>

#include "engine/graph/program.h"

namespace reknit::regression {

/// What may differ.
struct Leeway {
  bool rounding = false;
  bool strides = false;  // Of outputs.
  double tolerance = 0;  // Beyond rounding.
};

struct Comparison {
  std::vector<std::string> differences;
  bool complete = true;  // Whether there were kernels for every value.
};

/// Compares what a caller can see of two programs: the types of the outputs and the memory that
/// they share, and on seeded inputs the values of outputs, inputs and state after the call.
Comparison compare_behaviour(const engine::Program& before, const engine::Program& after,
                             Leeway leeway);

}  // namespace reknit::regression
