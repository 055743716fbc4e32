#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/graph/graph_builder.h"
#include "engine/graph/program.h"

namespace reknit::engine {

/// Copies calls from one graph into another, or into the same one.
class Cloner {
 public:
  Cloner(const Graph& source, GraphBuilder& builder) : source_(source), builder_(&builder) {}

  bool has_copy(ValueId value) const { return copies_.contains(value); }
  void set_copy(ValueId value, const Datum& copy) { copies_[value] = copy; }
  /// With each value replaced by its copy, if it has one, and each subgraph cloned.
  std::span<Datum> copies_of(Arguments data);

  /// Adds a call of the same op, whose results are then the copies of the call's.
  NodeId clone(NodeId call, Arguments arguments, std::span<const Type* const> types);
  /// The same with the copies of its arguments, and the types that it has.
  NodeId clone(NodeId call);
  /// A new input of `block`, by default of the same type.
  Datum clone_input(ValueId input, BlockId block = Graph::kMain, const Type* type = nullptr);

  /// Gives the copies in another program the names, tags and state of their originals.
  void copy_attributes(const Program& from, Program& to) const;
  /// Gives them what was recorded of the calls that they repeat exactly.
  void copy_records(const Program& from, Program& to) const;

 private:
  BlockId clone_block(BlockId block);

  const Graph& source_;
  GraphBuilder* builder_;
  std::unordered_map<ValueId, Datum> copies_;
  std::vector<std::pair<NodeId, NodeId>> calls_;  // Each with its copy.
  Arena lists_;
};

/// A part of the main graph as a program of its own, with its subgraphs, state, tags and metadata.
/// `calls` are in order and read only `inputs` and each other. All types must be static.
std::unique_ptr<Program> excerpt(const Program& program, std::span<const ValueId> inputs,
                                 std::span<const NodeId> calls, std::span<const ValueId> outputs);

}  // namespace reknit::engine
