#include "dsl/syntax/tree_builder.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "dsl/syntax/literals.h"
#include "dsl/syntax/syntax_errors.h"

namespace reknit::dsl {
namespace {

/// Which of a node's parts is its `text` and not a child.
std::optional<std::size_t> label_position(syntax::Expr::Kind kind) {
  using enum syntax::Expr::Kind;
  switch (kind) {
    case Unary:
    case Keyword:
    case Named: return 0;
    case Binary:
    case Comparison:
    case Attribute: return 1;
    default: return std::nullopt;
  }
}

void check_argument_order(const syntax::Expr& call) {
  using enum syntax::Expr::Kind;
  bool after_keyword = false;
  for (const syntax::Expr& argument : call.children) {
    if (argument.is(Keyword)) {
      after_keyword = true;
    } else if (after_keyword && !argument.is(Ellipsis)) {
      throw SyntaxError(argument.span, "a positional argument cannot follow a keyword argument");
    }
  }
}

void check_plain(const syntax::Expr& expr) {
  if (expr.is(syntax::Expr::Kind::Starred)) {
    throw SyntaxError(expr.span, "`*` unpacks only into a list, a tuple or a call");
  }
  if (expr.is(syntax::Expr::Kind::Keyword)) {
    throw SyntaxError(expr.span, "a comprehension needs brackets to be a keyword argument");
  }
}

}  // namespace

void TreeBuilder::start_line(Span line) {
  line_ = line;
  previous_ = {line.begin, line.begin};
  recursion_ = 0;
  stack_.clear();
  parameters_.clear();
  statements_.clear();
}

void TreeBuilder::fail(const char* at, std::string_view expected) const {
  throw unexpected(source_, previous_, {offset(at), line_.end}, expected);
}

void TreeBuilder::fail_too_deep() const { throw too_deep(previous_); }

void TreeBuilder::add_leaf(syntax::Expr::Kind kind, std::string_view token) {
  using enum syntax::Expr::Kind;
  const Span span = span_of(token);
  Entry& entry = stack_.emplace_back();
  entry.expr.kind = kind;
  entry.expr.span = span;
  entry.begin = span.begin;
  entry.end = span.end;
  if (kind == Omitted) return;
  previous_ = span;
  if (kind != Ellipsis) entry.expr.text = token;
  if (kind == Integer) decode_number(entry.expr);
  if (kind == String) decode_string(entry.expr);
}

void TreeBuilder::add_node(syntax::Expr::Kind kind, Mark mark, bool takes_left) {
  using enum syntax::Expr::Kind;
  const std::size_t first = mark.height - (takes_left ? 1 : 0);
  const std::uint32_t begin = takes_left ? stack_[first].begin : offset(mark.start);
  const Span span{begin, std::max(begin, previous_.end)};
  if (kind == Comparison) return add_comparisons(first);
  if (kind == List && stack_.size() == first + 1 && stack_.back().expr.is(Comprehension) &&
      !stack_.back().enclosed) {
    return enclose(span);
  }
  if (kind == Named && !stack_[first].expr.is(Name)) {
    throw SyntaxError(stack_[first].expr.span, "`:=` needs a name on its left");
  }
  if (kind == Comprehension || kind == Slice) check_plain(stack_[first].expr);
  combine(kind, first, span);
  if (kind == Call) check_argument_order(stack_.back().expr);
}

void TreeBuilder::add_group(Mark mark) {
  const Span span{offset(mark.start), previous_.end};
  if (stack_.size() == mark.height) combine(syntax::Expr::Kind::Tuple, mark.height, span);
  check_plain(stack_.back().expr);
  enclose(span);
}

/// The brackets are part of a tuple or a comprehension, but not of what they merely group.
void TreeBuilder::enclose(Span brackets) {
  using enum syntax::Expr::Kind;
  Entry& entry = stack_.back();
  if (!entry.enclosed && (entry.expr.is(Tuple) || entry.expr.is(Comprehension))) {
    entry.expr.span = brackets;
  }
  entry.begin = brackets.begin;
  entry.end = brackets.end;
  entry.enclosed = true;
}

void TreeBuilder::combine(syntax::Expr::Kind kind, std::size_t first, Span span) {
  const std::optional<std::size_t> label = label_position(kind);
  Entry parent{.expr = {.kind = kind, .span = span}, .begin = span.begin, .end = span.end};
  parent.expr.children.reserve(stack_.size() - first - (label ? 1 : 0));
  for (std::size_t i = first; i < stack_.size(); ++i) {
    Entry& part = stack_[i];
    if (i - first == label) {
      parent.expr.text = std::move(part.expr.text);
      continue;
    }
    parent.depth = std::max(parent.depth, part.depth + 1);
    parent.holds_chain |= part.holds_chain;
    parent.expr.children.push_back(std::move(part.expr));
  }
  if (parent.depth > kMaxNesting) fail_too_deep();
  stack_.resize(first);
  stack_.push_back(std::move(parent));
}

/// Turns `a < b < c` into `a < b and b < c`.
void TreeBuilder::add_comparisons(std::size_t first) {
  using enum syntax::Expr::Kind;
  std::vector<Entry> parts(
      std::make_move_iterator(stack_.begin() + static_cast<std::ptrdiff_t>(first)),
      std::make_move_iterator(stack_.end()));
  stack_.resize(first);
  for (std::size_t i = 1; i < parts.size(); i += 2) {
    std::string& comparator = parts[i].expr.text;
    if (comparator.size() > 2) comparator = comparator.front() == 'n' ? "not in" : "is not";
    const bool is_last = i + 2 == parts.size();
    // Each middle operand is copied, so chains within chains would double at every level.
    if (!is_last && parts[i + 1].holds_chain) {
      throw SyntaxError(parts[i + 1].expr.span,
                        "a chained comparison cannot hold another in its middle");
    }
    const Span span{parts[i - 1].begin, parts[i + 1].end};
    if (i > 1) stack_.push_back({.expr = {.kind = Name, .text = "and"}});
    stack_.push_back(std::move(parts[i - 1]));
    stack_.push_back(std::move(parts[i]));
    stack_.push_back(is_last ? std::move(parts[i + 1]) : Entry(parts[i + 1]));
    combine(Comparison, stack_.size() - 3, span);
    if (i == 1) continue;
    combine(Binary, first, {stack_[first].begin, span.end});
    stack_.back().holds_chain = true;
  }
}

syntax::Expr TreeBuilder::pop() {
  syntax::Expr expr = std::move(stack_.back().expr);
  stack_.pop_back();
  return expr;
}

syntax::Name TreeBuilder::pop_name() {
  syntax::Expr name = pop();
  return {std::move(name.text), name.span};
}

void TreeBuilder::add_statement(syntax::Statement::Kind kind, Mark mark) {
  using enum syntax::Statement::Kind;
  syntax::Statement& statement = statements_.emplace_back();
  statement.kind = kind;
  statement.span = {offset(mark.start), previous_.end};
  (kind == Delete ? statement.target : statement.value) = pop();
  if (stack_.size() == mark.height) return;
  statement.kind = Assign;
  statement.annotation = pop();
  statement.target = pop();
}

void TreeBuilder::add_parameter() {
  syntax::Parameter& parameter = parameters_.emplace_back();
  parameter.value = pop();
  parameter.annotation = pop();
  parameter.name = pop_name();
}

void TreeBuilder::add_declaration(syntax::Declaration::Kind kind) {
  using enum syntax::Declaration::Kind;
  declaration_ = {.kind = kind, .span = line_};
  declaration_.parameters = std::exchange(parameters_, {});
  declaration_.body = std::exchange(statements_, {});
  if (kind == Op || kind == Import || stack_.size() == 2) declaration_.value = pop();
  if (kind == Apply)
    declaration_.decorators.push_back({pop_name(), std::exchange(declaration_.value, {})});
  if (!stack_.empty()) declaration_.name = pop_name();
}

syntax::Statement TreeBuilder::take_statement() { return std::move(statements_.back()); }

syntax::Section TreeBuilder::take_section() { return {pop_name(), std::exchange(statements_, {})}; }

syntax::Declaration TreeBuilder::take_declaration() { return std::move(declaration_); }

}  // namespace reknit::dsl
