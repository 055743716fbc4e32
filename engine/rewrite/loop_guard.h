#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/rewrite/firing.h"
#include "engine/rewrite/rewriter.h"

namespace reknit::engine {

/// Stops rules that undo each other, or that grow the graph without end, with an Error that names
/// them.
///
/// A new node is one generation younger than the oldest node that its firing removed. Rules that
/// make progress use up old nodes, so generations stay low however long the run is; a loop feeds on
/// its own results, and so comes to more generations than the graph had calls.
class LoopGuard {
 public:
  explicit LoopGuard(const Program& program);

  /// `anchor` is where the firing began, if a rule made it.
  void note(const Changes& changes, NodeId anchor);

  /// Reports the latest firings as a loop.
  [[noreturn]] void fail(std::string_view symptom) const;

 private:
  using Generation = std::uint32_t;
  static constexpr Generation kNone = 0xFFFF'FFFF;

  Generation generation_of(NodeId node) const {
    return generations_.contains(node) ? generations_[node] : 0;
  }

  const Program& program_;
  std::size_t most_calls_;
  std::size_t most_generations_;
  IdVector<NodeId, Generation> generations_;
  std::array<std::string_view, 64> latest_;
  std::size_t firings_ = 0;
};

}  // namespace reknit::engine
