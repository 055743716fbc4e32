#pragma once

#include <span>
#include <vector>

#include "engine/rewrite/rewriter.h"

namespace reknit::engine {

/// The nodes that one round of folding looks at: a block's before those of its subgraphs, and each
/// block's in order. Whatever lies outside counts as not constant.
struct FoldScope {
  std::vector<NodeId> nodes;
  bool is_whole = false;
};

FoldScope whole_scope(const Graph& graph);

/// The constant regions that these nodes belong to, with the `cond`s that they decide and the calls
/// that hold them.
FoldScope scope_around(std::span<const NodeId> nodes, Rewriter& rewriter);

}  // namespace reknit::engine
