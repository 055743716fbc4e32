#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/eval/evaluator.h"
#include "engine/graph/program.h"

namespace reknit::engine::cases {

/// Rounds differ in their data, in their dynamic sizes and in the branch that a `cond` on an input
/// takes.
constexpr int kRounds = 2;

/// What a caller sees after a call.
struct Observation {
  /// Outputs, inputs and state, by description. Absent where a kernel is missing.
  std::map<std::string, std::optional<Contents>> values;
  std::string raises;    // Why PyTorch would raise, if it would.
  std::string obstacle;  // Why the first call that gave nothing could not be computed.
};

/// Calls a program. Its inputs depend only on `round` and on their names and types.
Observation execute(const Program& program, const Definitions& definitions, int round);

/// Gives the state that has no data some that depends only on its name and type, and that keeps
/// the activations of a layer of ordinary size.
void seed_weights(Program& program);

}  // namespace reknit::engine::cases
