#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/graph/program.h"
#include "engine/io/pt2/text_map.h"

namespace reknit::engine::pt2 {

/// The names that an archive gives to values and calls. They are identifiers, and need no escapes.
struct Names {
  IdVector<ValueId, std::string_view> values;
  /// Of a call that is not named after its one result.
  std::unordered_map<NodeId, std::string_view> calls;
  Arena text;
};

/// The one namespace that a block's values, calls and subgraphs share in PyTorch.
class Scope {
 public:
  /// Names everything in `block` but its subgraphs. Where wishes clash, inputs come first, the
  /// oldest of them foremost, then the calls that were read, then the new ones.
  Scope(const Program& program, BlockId block, Names& names);

  /// `wish` if that is free, and otherwise something like it.
  std::string_view take(std::string_view wish);
  /// Something like `stem` that is free. It ends in a number, so it is none of Python's own names.
  std::string_view invent(std::string_view stem);

 private:
  bool claim(std::string_view wish);
  void grant_wishes(NodeId node);
  void name_the_rest(NodeId node);

  const Program* program_;
  Names* names_;
  TextSet taken_;
  std::unordered_map<std::string, std::size_t> counters_;
};

/// The qualified names of a module's tensors, which must not run into each other.
class Paths {
 public:
  void add_module(std::string_view path);
  void add_tensor(std::string_view path);
  /// Adds `prefix` and `wish` if a module can hold a tensor there, and otherwise something like
  /// `wish`. The prefix is empty, or a module's path and a dot.
  std::string add_new_tensor(const std::string& prefix, std::string_view wish);
  /// Whether the root module has this attribute.
  bool is_taken(std::string_view name) const;

 private:
  bool is_free(std::string_view path, std::size_t start) const;

  TextSet modules_;
  TextSet tensors_;
  Arena text_;
  std::size_t counter_ = 0;
};
/// Whether PyTorch makes one node of the call and its result.
bool is_named_after_result(const Graph& graph, NodeId node);
/// Whether an archive spells a value of this type as a literal, which has no name.
inline bool is_literal_type(const Type& type) {
  return type.kind == Type::Kind::None ||
         (type.kind == Type::Kind::Opaque && type.text.starts_with('{'));
}

}  // namespace reknit::engine::pt2
