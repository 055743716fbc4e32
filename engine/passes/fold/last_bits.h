#pragma once

#include <unordered_set>

#include "engine/rewrite/rewriter.h"

namespace reknit::engine {

/// The calls whose last bits may decide an integer, a comparison or another step, and which two
/// implementations may round differently. The way from the one to the other leads through
/// constants, and through calls that pass a bit on by itself; to a step that rounds, through any
/// call. A constant step whose operands are
/// far from where it changes is decided by none.
std::unordered_set<NodeId> find_decisive_calls(Rewriter& rewriter);

}  // namespace reknit::engine
