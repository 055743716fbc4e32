#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/support/function_ref.h"
#include "engine/support/sparse_table.h"

namespace reknit::engine {

/// Boost.Graph's depth-first search on the dataflow, at a cost in proportion to what it reaches. A
/// later walk does not enter the nodes of an earlier one.
class Traversal {
  struct EveryUse {
    bool operator()(UseId /*use*/) const { return true; }
  };

 public:
  using Colors = SparseTable<NodeId, std::uint8_t>;
  using Follows = FunctionRef<bool(UseId)>;

  explicit Traversal(const Graph& graph) : graph_(graph) {}

  /// The roots and what they are made from, in topological order: each after its operands.
  std::vector<NodeId> upstream(std::span<const NodeId> roots, Follows follows = EveryUse());
  std::vector<NodeId> upstream(NodeId root, Follows follows) {
    return upstream({&root, 1}, follows);
  }
  /// The root and what is made from it, each after its users.
  std::vector<NodeId> downstream(NodeId root, Follows follows);

  bool has_reached(NodeId node) const { return colors_.at(node) != 0; }

 private:
  const Graph& graph_;
  Colors colors_;
};

}  // namespace reknit::engine
