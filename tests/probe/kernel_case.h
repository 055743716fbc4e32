#pragma once

#include <string>

#include "engine/eval/evaluator.h"

namespace reknit::probe {

/// One call as a region that wants all its results.
///
/// The line is one for DecodedCall. A tensor may have `data`, its storage in hexadecimal, and is
/// otherwise filled with small seeded numbers. The line may have `results`, the types that an
/// export would record; they are otherwise inferred.
struct KernelCase {
  KernelCase(const std::string& line, engine::Types& types);

  const engine::Op& op() const { return graph.op(region.nodes.front()); }

  engine::Graph graph;
  engine::Region region;
};

/// Empty if two evaluations fail alike and their values agree, and otherwise how they differ.
/// Reals may differ by `roundings` times their dtype's epsilon, relative to the largest.
std::string difference(const engine::Evaluation& a, const engine::Evaluation& b, double roundings);

}  // namespace reknit::probe
