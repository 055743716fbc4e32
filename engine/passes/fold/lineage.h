#pragma once

#include "engine/passes/fold/constant_nodes.h"

namespace reknit::engine {

/// What the results of a constant call are made from, at any distance.
struct Lineage {
  bool float_weights = false;  // Parameters or buffers, which `Module.to(dtype)` converts.
  bool integer_weights = false;
  bool channels_last = false;  // A tensor that is stored so, or a call that asks for it.
};

/// For each constant call and input.
SparseTable<NodeId, Lineage> trace_lineages(const ConstantNodes& constants);

/// Whether its strides are those of a channels-last format, and of no contiguous tensor.
bool is_channels_last(const Type& type);

}  // namespace reknit::engine
