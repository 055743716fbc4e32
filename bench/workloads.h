#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "engine/graph/program.h"

namespace reknit::bench {

/// A generated graph, and how many calls the pipeline must leave of it.
struct Workload {
  std::unique_ptr<engine::Program> program;
  std::size_t calls_after = 0;
};

/// `size` counts nodes, or pieces for `wide` and `fan`. Throws Error for a name that is not known.
Workload generate(std::string_view name, std::size_t size);

/// Appends copies of a program's calls, each on new inputs and the same weights, until it has about
/// `nodes`. Returns how many copies it then holds.
std::size_t repeat(engine::Program& program, std::size_t nodes);

}  // namespace reknit::bench
