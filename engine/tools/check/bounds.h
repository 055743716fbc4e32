#pragma once

#include <cstddef>
#include <cstdint>

namespace reknit::engine::check {

/// How far the search for a counterexample goes. A guard that names a greater rank or size gets it.
struct Bounds {
  std::uint64_t seed = 0;
  /// Graphs for each rule; a large one counts as several. 0 goes by the size of the rule's pattern.
  std::size_t tries = 0;
  std::size_t max_rank = 4;
  std::int64_t max_size = 8;
};

}  // namespace reknit::engine::check
