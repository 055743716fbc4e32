#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dsl/syntax/syntax.h"
#include "dsl/syntax/syntax_errors.h"
#include "engine/types/datum.h"

namespace reknit::engine::text {

using dsl::syntax::Expr;
/// Ends the reading of one statement.
using Mistake = dsl::SyntaxError;

/// Absent if `expr` is a list, or anything that depends on a graph. Text points into `expr`.
std::optional<Datum> read_literal(const Expr& expr);
/// Of anything but a list, a value or a subgraph.
std::string print_literal(const Datum& literal);

/// Each throws a Mistake if `expr` is something else.
std::int64_t read_integer(const Expr& expr);
bool read_boolean(const Expr& expr);
const std::string& read_string(const Expr& expr);
Device read_device(const Expr& expr);

/// Whether `expr` is `function(...)`.
inline bool calls(const Expr& expr, std::string_view function) {
  return expr.is(Expr::Kind::Call) && expr[0].is(Expr::Kind::Name) && expr[0].text == function;
}

inline std::span<const Expr> arguments_of(const Expr& call) {
  return std::span(call.children).subspan(1);
}

/// The children of `expr` if it is of this kind, or else `expr` alone.
inline std::span<const Expr> items_of(const Expr& expr, Expr::Kind kind) {
  return expr.is(kind) ? std::span(expr.children) : std::span(&expr, 1);
}

void place_options(const Expr& call, std::span<const std::string_view> names,
                   std::span<const Expr*> options);

/// The arguments of a call whose parameters are `names`, all optional; null for those not given.
template <class... Names>
std::array<const Expr*, sizeof...(Names)> read_options(const Expr& call, Names... names) {
  std::array<const Expr*, sizeof...(Names)> options{};
  place_options(call, std::array{std::string_view(names)...}, options);
  return options;
}

/// Collects the items between a pair of brackets.
class CommaList {
 public:
  void add(std::string_view item) { (text_ += text_.empty() ? "" : ", ") += item; }
  void add(std::string_view keyword, std::string_view value) {
    add(keyword);
    (text_ += '=') += value;
  }

  const std::string& bare() const { return text_; }
  std::string in_brackets() const { return '[' + text_ + ']'; }
  std::string in_parentheses() const { return '(' + text_ + ')'; }
  /// For options, which need no parentheses when there are none.
  std::string if_any() const { return text_.empty() ? "" : in_parentheses(); }

 private:
  std::string text_;
};

}  // namespace reknit::engine::text
