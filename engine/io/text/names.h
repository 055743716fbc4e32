#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/graph/graph.h"

namespace reknit::engine::text {

/// Gives each subgraph an identifier that is unique in the program, and each value one that is
/// unique in its block. A name that the graph wishes for is kept if it can be.
class Names {
 public:
  explicit Names(const Graph& graph);

  /// The views last as long as this object.
  std::string_view of(ValueId value);
  std::string_view of(BlockId block);

 private:
  /// The names that are taken, each with the last suffix that was tried on it.
  using Scope = std::unordered_map<std::string, std::size_t>;

  /// Empty if `name` is not to be had.
  std::string_view claim(const std::string& name, Scope& scope);
  std::string_view invent(std::string_view wish, Scope& scope);

  const Graph& graph_;
  Scope block_scope_;
  std::unordered_map<BlockId, Scope> value_scopes_;
  IdVector<BlockId, std::string_view> blocks_;
  IdVector<ValueId, std::string_view> values_;
};

}  // namespace reknit::engine::text
