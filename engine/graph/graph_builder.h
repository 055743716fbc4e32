#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/ops/infer/inference.h"

namespace reknit::engine {

/// Adds calls, with the types that inference gives, to a graph that is still being built. An edit
/// of a finished program goes through the Rewriter instead.
class GraphBuilder {
 public:
  /// Calls go last in `block`. Without one they are only staged.
  GraphBuilder(Graph& graph, Types& types, BlockId block = Graph::kMain,
               InferenceOptions options = {})
      : graph_(graph), types_(types), block_(block), options_(options) {}

  Graph& graph() const { return graph_; }
  Types& types() const { return types_; }
  /// Those that it has added, in order.
  const std::vector<NodeId>& nodes() const { return nodes_; }

  /// Adds a call whose types are known.
  NodeId add(const Op& op, Arguments arguments, std::span<const Type* const> types,
             OriginId origin = {});
  /// Adds a call whose arguments after `leading` have their defaults, and gives its outcome. That
  /// is unbound if an argument is, or if its types cannot be inferred.
  Datum call(const Op& op, Arguments leading);
  /// The same for an op by its name in the table.
  Datum call(std::string_view name, std::initializer_list<Datum> leading);

 private:
  Graph& graph_;
  Types& types_;
  BlockId block_;
  InferenceOptions options_;
  std::vector<NodeId> nodes_;
  std::vector<const Type*> inferred_;
  Arena scratch_;
};

}  // namespace reknit::engine
