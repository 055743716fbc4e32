#pragma once

#include <cstdint>
#include <vector>

#include "engine/eval/evaluator.h"
#include "engine/graph/program.h"

namespace reknit::engine {

/// The floats in which a constant is computed.
enum class Width : std::uint8_t { Own, Double };

/// The greatest magnitude at each position along the first two dimensions of a constant, which may
/// be staged. Empty if it cannot be computed.
std::vector<double> magnitudes_of(Program& program, const Datum& constant, Width width,
                                  Evaluator& evaluator);

}  // namespace reknit::engine
