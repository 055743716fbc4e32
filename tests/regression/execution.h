#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/eval/evaluator.h"
#include "engine/graph/program.h"

namespace reknit::regression {

/// Rounds differ in their data, in their dynamic sizes and in the branch that a `cond` on an input
/// takes.
constexpr int kRounds = 2;

/// What a caller sees after a call.
struct Observation {
  /// Outputs, inputs and state, by description. Absent where a kernel is missing.
  std::map<std::string, std::optional<engine::Contents>> values;
  std::string raises;  // Why PyTorch would raise, if it would.
};

/// Calls a program. Its inputs depend only on `round` and on their names and types.
Observation execute(const engine::Program& program, int round);

}  // namespace reknit::regression
