#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>

#include "engine/rewrite/rewriter.h"

namespace reknit::engine {

/// Finds the calls whose last bits may decide an integer, a comparison or another step, and which
/// two implementations may round differently. The way from the one to the other leads through
/// constants, and through calls that pass a bit on by itself; to a step that rounds, through any
/// call. A constant step whose operands are far from where it changes is decided by none.
class LastBits {
 public:
  explicit LastBits(Rewriter& rewriter) : rewriter_(rewriter) {}

  /// Whether only PyTorch's own kernel may compute a call.
  bool are_decisive(NodeId call);

 private:
  Rewriter& rewriter_;
  std::size_t nodes_seen_ = 0;  // Without a step among them, there is nothing to find.
  bool has_steps_ = false;
  std::optional<std::uint64_t> revision_;  // Of `decisive_`.
  std::unordered_set<NodeId> decisive_;
};

}  // namespace reknit::engine
