#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <span>

#include "engine/types/datum.h"

namespace reknit::engine {

/// One rule did more work at one node than any real rule does.
class WorkLimitExceeded : public std::exception {};

/// The memory and the work that one rule may spend at one node.
class Workspace {
 public:
  /// Starts afresh, with an allowance that grows with the number of `uses` and `values` in the
  /// graph.
  void reset(std::size_t graph_size) {
    constexpr std::size_t kBaseSteps = std::size_t{1} << 23U;
    constexpr std::size_t kStepsPerEntity = 64;
    arena_.clear();
    steps_left_ = kBaseSteps + (kStepsPerEntity * graph_size);
  }

  void spend(std::size_t steps) {
    if (steps > steps_left_) throw WorkLimitExceeded();
    steps_left_ -= steps;
  }

  std::span<Datum> allocate(std::size_t count) {
    spend(count);
    return arena_.allocate<Datum>(count);
  }

  Datum list(std::span<const Datum> items) {
    constexpr std::size_t kWorthSumming = 32;
    spend(items.size());
    const auto is_integer = [](const Datum& item) { return item.is(Datum::Kind::Int); };
    if (items.size() >= kWorthSumming && std::ranges::all_of(items, is_integer)) {
      return Datum::summed_list(items, arena_);
    }
    return Datum::list(arena_.copy(items));
  }

  Arena& arena() { return arena_; }

 private:
  Arena arena_;
  std::size_t steps_left_ = 0;
};

}  // namespace reknit::engine
