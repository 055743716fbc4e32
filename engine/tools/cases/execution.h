#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "engine/eval/evaluator.h"
#include "engine/graph/program.h"

namespace reknit::engine::cases {

/// The data of one call.
enum class Round : std::uint8_t {
  Ordinary,
  Least,     // Dynamic sizes are at their minimum, and a `cond` on an input takes its other branch.
  Wide,      // Large numbers of either sign, and no integer zero.
  Positive,  // Within the domain of roots and logarithms. Integers are 0 or 1.
  Zeros,     // Likewise, but integers are 0, which indexes anything.
};

/// What a caller sees after a call.
struct Observation {
  /// Outputs, inputs and state, by description. Absent where a kernel is missing.
  std::map<std::string, std::optional<Contents>> values;
  std::string raises;    // Why PyTorch would raise, if it would.
  std::string obstacle;  // Why the first call that gave nothing could not be computed.
};

/// Calls a program. Its inputs depend only on `round` and on their names and types.
Observation execute(const Program& program, const Definitions& definitions, Round round);

/// Gives the state that has no data some that depends only on its name and type, and that keeps
/// the activations of a layer of ordinary size.
void seed_weights(Program& program);

}  // namespace reknit::engine::cases
