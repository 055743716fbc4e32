#pragma once

#include <string>

#include "engine/graph/program.h"
#include "engine/io/text/names.h"
#include "engine/io/text/overloads.h"

namespace reknit::engine::text {

/// Prints the calls of a program as the shortest text that reads back as the same call.
class CallPrinter {
 public:
  CallPrinter(const Program& program, bool all_types);

  Names& names() { return names_; }
  std::span<const Op* const> declared_ops() const { return overloads_.declared(); }

  std::string spell(const Datum& datum);
  /// `cat([a, b], 1)`
  std::string call(NodeId node);
  /// The call with its targets. With `skip_idle`, idle results are `_` or left out.
  std::string statement(NodeId node, bool skip_idle);
  /// `x: float32[4]`
  std::string input(ValueId value);
  /// An output of a block, which `text` spells, with what it is for.
  std::string output(BlockId block, std::size_t position, std::string text);

  /// Whether its types are to be written.
  bool needs_types(NodeId node);
  /// Whether nothing but its uses calls for a name.
  bool is_anonymous(ValueId value) const;

 private:
  void declare(const Op& op);
  bool has_default(const Op& op, Arguments arguments, std::size_t position);
  Spelled shortest_arguments(const Op& op, Arguments arguments);
  std::string shortest_name(const Op& op, const Spelled& spelled);
  std::string annotation(NodeId node) const;

  const Program& program_;
  const Graph& graph_;
  bool all_types_;
  Names names_;
  Overloads overloads_;
  Arena scratch_;
  std::vector<Datum> trial_;
  std::vector<const Type*> inferred_;
};

}  // namespace reknit::engine::text
