#pragma once

#include <vector>

#include "engine/analysis/storages.h"

namespace reknit::engine {

/// How the memory of a value gets into `cond`s and loops. PyTorch's tools reject one whose operands
/// share memory, so no edit may make them.
struct Passage {
  /// One that takes the value or a view of it, in any block; none if there is no such call.
  NodeId call;
  /// Whether only `cond`s take it, and as it is. Those can take it once where they took it twice.
  bool is_plain = true;
  /// The other tensors that are passed with it out of its own block.
  std::vector<ValueId> companions;
};

Passage passage_of(ValueId value, const Graph& graph, const Storages& storages);

}  // namespace reknit::engine
