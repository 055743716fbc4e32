#pragma once

#include <string>
#include <vector>

#include "engine/definitions/definitions.h"
#include "engine/graph/program.h"

namespace reknit::engine::cases {

/// What may differ.
struct Leeway {
  bool rounding = false;
  bool strides = false;  // Of outputs.
  double tolerance = 0;  // Beyond rounding.
};

struct Comparison {
  std::vector<std::string> differences;
  std::string obstacle;  // Why some value was not compared; empty if all were.
};

/// Compares what a caller can see of two programs: the types of the outputs and the memory that
/// they share, and on seeded inputs the values of outputs, inputs and state after the call.
Comparison compare_behaviour(const Program& before, const Program& after,
                             const Definitions& definitions, Leeway leeway);

}  // namespace reknit::engine::cases
