#pragma once

#include <unordered_set>

#include "engine/rewrite/constants.h"

namespace reknit::engine {

/// The calls whose last bits may decide an integer, a comparison or another step, and which two
/// implementations may round differently. The way from the one to the other leads through
/// constants, and through calls that pass a bit on by itself.
std::unordered_set<NodeId> find_decisive_calls(const Graph& graph, const Storages& storages,
                                               Constants& constants);

}  // namespace reknit::engine
