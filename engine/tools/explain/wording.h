#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/io/text/text.h"

namespace reknit::engine {

/// How many items of a list are worth naming.
inline constexpr std::size_t kMostNamed = 8;

/// Words the parts of a program, with the names that `printer` gives. The program must not change
/// meanwhile.
class Wording {
 public:
  Wording(const Program& program, NodePrinter& printer) : program_(program), printer_(printer) {}

  const Graph& graph() const { return program_.graph; }

  /// Long lists are cut short.
  std::string spell(const Datum& datum);
  /// The same, and a tensor's type after it.
  std::string spell_with_type(const Datum& datum);
  std::string name(NodeId node);
  const std::string& statement(NodeId node);
  /// The statement after `label`, and the model's source line, as indented lines.
  std::string locate(std::string_view label, NodeId node);

 private:
  const Program& program_;
  NodePrinter& printer_;
  // A call with very many operands may be named once for each of them.
  std::unordered_map<NodeId, std::string> statements_;
};

/// An indented line, with `text` in a column of its own.
std::string labelled(std::string_view label, std::string_view text);

/// "`a`, `b` or `c`", for the distinct names of some ops.
std::string alternatives_of(std::span<const Op* const> ops, bool with_overloads);

/// "a, b, c and 4 more", where `names` are the first of `total`.
std::string first_of(std::span<const std::string> names, std::size_t total);

}  // namespace reknit::engine
