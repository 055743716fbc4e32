#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <span>
#include <string>

#include "engine/types/datum.h"

namespace reknit::engine {

/// One rule did more work at one node than any real rule does.
class WorkLimitExceeded : public std::exception {};

/// What attempts have looked at. Another attempt ends as they did until some of it changes.
struct ReadSet {
  PlainVector<NodeId> calls;    // Their arguments, and the types in them.
  PlainVector<ValueId> values;  // Their users and their tags.

  bool empty() const { return calls.empty() && values.empty(); }
  void clear() {
    calls.clear();
    values.clear();
  }
};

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
    if (steps > steps_left_) [[unlikely]]
      throw WorkLimitExceeded();
    steps_left_ -= steps;
  }

  std::span<Datum> allocate(std::size_t count) {
    spend(count);
    return arena_.allocate<Datum>(count);
  }

  Datum list(std::span<const Datum> items) {
    spend(items.size());
    return Datum::list(arena_.copy(items));
  }
  /// A list of these very items, or a copy that is quicker to add up.
  Datum seal(std::span<const Datum> items) {
    constexpr std::size_t kWorthSumming = 32;
    const auto is_integer = [](const Datum& item) { return item.is(Datum::Kind::Int); };
    return items.size() >= kWorthSumming && std::ranges::all_of(items, is_integer)
               ? Datum::summed_list(items, arena_)
               : Datum::list(items);
  }

  Arena& arena() { return arena_; }
  /// It outlasts `reset`.
  ReadSet& reads() { return reads_; }
  /// Why the host has refused a request, if it says. The interpreter takes it.
  std::string& refusal() { return refusal_; }

 private:
  Arena arena_;
  ReadSet reads_;
  std::string refusal_;
  std::size_t steps_left_ = 0;
};

}  // namespace reknit::engine
