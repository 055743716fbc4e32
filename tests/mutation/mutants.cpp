#include "tests/mutation/mutants.h"

#include <map>

#include <fmt/format.h>

#include "dsl/syntax/parser.h"

namespace reknit::mutation {
namespace {

using dsl::syntax::Declaration;
using dsl::syntax::Expr;
using dsl::syntax::Statement;

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool is_space = c == ' ' || c == '\n';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : c;
  }
  return line;
}

bool is_operator(const Expr& expr, std::string_view spelling) {
  return (expr.is(Expr::Kind::Binary) || expr.is(Expr::Kind::Unary)) && expr.text == spelling;
}

bool is_condition(const Expr& expr) {
  const bool quantifies =
      expr.is(Expr::Kind::Call) && (expr[0].text == "all" || expr[0].text == "any");
  return quantifies || expr.is(Expr::Kind::Comparison) || is_operator(expr, "and") ||
         is_operator(expr, "or") || is_operator(expr, "not");
}

class Mutator {
 public:
  explicit Mutator(const dsl::Source& source) : source_(source) {}

  void spoil(const Declaration& declaration) {
    declaration_ = &declaration;
    for (const Statement& line : declaration.body) spoil_statement(line, is_condition(line.value));
    for (const dsl::syntax::Section& section : declaration.sections) {
      const std::string& keyword = section.keyword.text;
      if (keyword != "where" && keyword != "rewrite") continue;
      for (const Statement& line : section.body) {
        spoil_statement(line, keyword == "where" && line.kind == Statement::Kind::Expression);
      }
    }
  }

  std::vector<Mutant> finish() && { return std::move(mutants_); }

 private:
  std::string text_of(const Expr& expr) const { return std::string(source_.text(expr.span)); }

  void add(const std::string& change, dsl::Span span, const std::string& replacement) {
    std::string name = on_one_line(declaration_->name.text + ": " + change);
    if (const int count = ++counts_[name]; count > 1) name += fmt::format(" ({})", count);
    std::string text = source_.text();
    text.replace(span.begin, span.end - span.begin, replacement);
    dsl::Span whole = declaration_->span;
    whole.end = static_cast<std::uint32_t>(whole.end + text.size() - source_.text().size());
    mutants_.push_back({std::move(name), std::move(text), whole});
  }

  void spoil_statement(const Statement& line, bool is_guard) {
    if (is_guard) return spoil_guard(line.value);
    spoil_value(line.target, line.target);
    spoil_value(line.value, line.value);
  }

  void spoil_guard(const Expr& guard) {
    if (is_operator(guard, "and")) {
      for (const Expr& part : guard.children) spoil_guard(part);
      return;
    }
    add(fmt::format("drop `{}`", text_of(guard)), guard.span, "True");
    loosen(guard);
  }

  void loosen(const Expr& expr) {
    if (expr.is(Expr::Kind::Comparison) && (expr.text[0] == '<' || expr.text[0] == '>')) {
      shift(expr[1], expr, expr.text[0] == '<' ? '+' : '-');
    }
    for (const Expr& child : expr.children) loosen(child);
  }

  void shift(const Expr& bound, const Expr& context, char sign) {
    add(fmt::format("shift `{}` by {}1 in `{}`", text_of(bound), sign, text_of(context)),
        bound.span, fmt::format("(({}) {} 1)", text_of(bound), sign));
  }

  void swap(const Expr& a, const Expr& b) {
    if (text_of(a) == text_of(b) || a.is(Expr::Kind::Keyword) || b.is(Expr::Kind::Keyword)) return;
    add(fmt::format("swap `{}` and `{}`", text_of(a), text_of(b)), {a.span.begin, b.span.end},
        text_of(b) + std::string(source_.text({a.span.end, b.span.begin})) + text_of(a));
  }

  /// Whether the child at `position` says where something starts or ends.
  static bool is_bound(const Expr& expr, std::size_t position) {
    if (expr[position].is(Expr::Kind::Omitted)) return false;
    if (expr.is(Expr::Kind::Slice)) return true;
    const bool cuts =
        expr.is(Expr::Kind::Call) && (expr[0].text == "slice" || expr[0].text == "select");
    return cuts && position >= (expr[0].is(Expr::Kind::Attribute) ? 2U : 3U);
  }

  void spoil_value(const Expr& expr, const Expr& parent) {
    const bool is_call = expr.is(Expr::Kind::Call);
    const bool is_set = parent.is(Expr::Kind::Comparison) && parent.text.ends_with("in");
    const bool is_sequence =
        is_call || (!is_set && (expr.is(Expr::Kind::List) || expr.is(Expr::Kind::Tuple)));
    const bool is_ordered = is_operator(expr, "-") && expr.children.size() == 2;
    for (std::size_t i = 0; i < expr.children.size(); ++i) {
      if (is_bound(expr, i)) {
        shift(expr[i], expr.is(Expr::Kind::Slice) ? parent : expr, '+');
      } else {
        spoil_value(expr[i], expr);
      }
      if ((is_sequence || is_ordered) && i > (is_call ? 1U : 0U)) swap(expr[i - 1], expr[i]);
    }
  }

  const dsl::Source& source_;
  const Declaration* declaration_ = nullptr;
  std::map<std::string, int> counts_;
  std::vector<Mutant> mutants_;
};

}  // namespace

std::vector<Mutant> mutants_of(const dsl::SourcePtr& source) {
  dsl::Diagnostics diagnostics;
  const dsl::syntax::File file = dsl::parse(source, diagnostics);
  diagnostics.throw_if_errors();
  Mutator mutator(*source);
  for (const Declaration& declaration : file.declarations) mutator.spoil(declaration);
  return std::move(mutator).finish();
}

}  // namespace reknit::mutation
