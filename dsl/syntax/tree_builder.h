#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "dsl/syntax/parser.h"

namespace reknit::dsl {

/// Builds the tree of a line bottom-up, on a stack, from what the grammar's actions report. Throws
/// SyntaxError for the mistakes that are easier to see in a tree than in a grammar.
class TreeBuilder {
 public:
  /// Where a construct begins, in the text and on the stack.
  struct Mark {
    const char* start = nullptr;
    std::size_t height = 0;
  };

  explicit TreeBuilder(const Source& source) : source_(source) {}

  void start_line(Span line);
  [[noreturn]] void fail(const char* at, std::string_view expected) const;

  void skip_token(std::string_view token) { previous_ = span_of(token); }
  void add_leaf(syntax::Expr::Kind kind, std::string_view token);

  Mark mark(const char* at) const { return {at, stack_.size()}; }
  /// These two bracket every attempt at a node, which bounds the parser's recursion.
  void descend() {
    if (++recursion_ > kMaxNesting) fail_too_deep();
  }
  void ascend() { --recursion_; }

  /// Each of these replaces what was pushed since `mark`.
  void add_node(syntax::Expr::Kind kind, Mark mark, bool takes_left);
  void add_group(Mark mark);
  void add_statement(syntax::Statement::Kind kind, Mark mark);
  void add_parameter();
  void add_declaration(syntax::Declaration::Kind kind);

  syntax::Statement take_statement();
  syntax::Section take_section();
  syntax::Declaration take_declaration();

 private:
  struct Entry {
    syntax::Expr expr;
    std::uint32_t begin = 0;  // With the parentheses around it.
    std::uint32_t end = 0;
    std::uint32_t depth = 1;
    bool enclosed = false;     // It has brackets of its own.
    bool holds_chain = false;  // A chained comparison is inside it.
  };

  std::uint32_t offset(const char* at) const {
    return static_cast<std::uint32_t>(at - source_.text().data());
  }
  Span span_of(std::string_view token) const {
    return {offset(std::to_address(token.begin())), offset(std::to_address(token.end()))};
  }

  [[noreturn]] void fail_too_deep() const;
  void combine(syntax::Expr::Kind kind, std::size_t first, Span span);
  void add_comparisons(std::size_t first);
  void enclose(Span brackets);
  syntax::Expr pop();
  syntax::Name pop_name();

  const Source& source_;
  Span line_;
  Span previous_;  // The last token.
  std::size_t recursion_ = 0;
  std::vector<Entry> stack_;
  std::vector<syntax::Parameter> parameters_;
  std::vector<syntax::Statement> statements_;  // A line has at most one.
  syntax::Declaration declaration_;
};

}  // namespace reknit::dsl
