#pragma once

#include <string_view>
#include <vector>

#include "dsl/syntax/tree_builder.h"

namespace reknit::dsl {

/// The tokens of a file that parses, comments included.
std::vector<std::string_view> tokens_of(const Source& source);

/// Parses logical lines one at a time. Each function throws SyntaxError at its line's first
/// mistake.
class LineParser {
 public:
  explicit LineParser(const Source& source) : source_(source), builder_(source) {}

  /// A declaration's first line. A decorator comes out as an Apply.
  syntax::Declaration declaration(Span line);
  syntax::Section section(Span line);
  syntax::Statement statement(Span line);

 private:
  template <class Rule>
  void run(Span line);

  const Source& source_;
  TreeBuilder builder_;
};

}  // namespace reknit::dsl
