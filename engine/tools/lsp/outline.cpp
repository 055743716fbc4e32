// The symbols of a document, and its formatting.

#include <algorithm>
#include <set>

#include "dsl/format/format.h"
#include "engine/tools/lsp/features.h"

namespace reknit::engine::lsp {

namespace {

/// `SymbolKind`.
enum class SymbolKind : std::uint8_t {
  Class = 5,
  Method = 6,
  Enum = 10,
  Interface = 11,
  Function = 12,
  Variable = 13,
  Constant = 14,
  Operator = 25
};

std::optional<SymbolKind> symbol_kind_of(const dsl::syntax::Declaration& declaration) {
  using enum dsl::syntax::Declaration::Kind;
  switch (declaration.kind) {
    case Rule: return SymbolKind::Class;
    case Pattern: return SymbolKind::Interface;
    case Def:
    case Extern:
    case Graph: return SymbolKind::Function;
    case Option: return SymbolKind::Constant;
    case Ops: return SymbolKind::Enum;
    case Op: return SymbolKind::Operator;
    case Symbol: return SymbolKind::Variable;
    case Import:
    case Apply: break;
  }
  return std::nullopt;
}

/// Nothing if it does not parse.
std::optional<std::string> formatted(std::string text) try {
  return dsl::format(std::make_shared<dsl::Source>("", std::move(text)));
} catch (const Error&) {
  return std::nullopt;
}

class Edits {
 public:
  explicit Edits(const Text& text) : text_(text) {}

  /// Formats whole lines, which lose `margin` bytes and then get `indent`.
  void format(std::size_t first, std::size_t end, std::size_t margin = 0,
              std::string_view indent = "") {
    while (end > first && text_.line(end - 1).find_first_not_of(" \t") == std::string_view::npos)
      --end;
    if (first == end || !done_.insert(first).second) return;
    std::string before;
    std::string bare;
    for (std::size_t i = first; i < end; ++i) {
      const std::string_view line = text_.line(i);
      before.append(i == first ? "" : newline()).append(line);
      bare.append(line.substr(std::min({margin, line.find_first_not_of(" \t"), line.size()}))) +=
          '\n';
    }
    const std::optional<std::string> result = formatted(bare);
    if (!result) return;
    std::string after;
    for (const std::string& line : cases::lines_of(*result))
      after.append(after.empty() ? "" : newline()).append(line.empty() ? "" : indent).append(line);
    if (after != before)
      edits_.push_back({{"range", text_.lines(first, end - 1)}, {"newText", after}});
  }

  void format_all() {
    const std::optional<std::string> result = formatted(text_.bytes());
    std::string after;
    for (const std::string& line : cases::lines_of(result.value_or("")))
      after.append(line).append(newline());
    if (result && after != text_.bytes())
      edits_.push_back({{"range", text_.lines(0, text_.line_count())}, {"newText", after}});
  }

  /// Each `rules:` of a case, which are its runs of neighbouring lines.
  void format_rules(std::span<const cases::Case::RuleLine> lines) {
    while (!lines.empty()) {
      std::size_t count = 1;
      while (count < lines.size() && lines[count].line == lines.front().line + count) ++count;
      format(lines.front().line, lines.front().line + count,
             std::ranges::max(lines.first(count), {}, &cases::Case::RuleLine::indent).indent,
             "    ");
      lines = lines.subspan(count);
    }
  }

  Json take() && { return std::move(edits_); }

 private:
  std::string_view newline() const { return has_crlf_ ? "\r\n" : "\n"; }

  const Text& text_;
  bool has_crlf_ = text_.bytes().find("\r\n") != std::string::npos;
  std::set<std::size_t> done_;
  Json edits_ = Json::array();
};

}  // namespace

Json symbols_of(const Analysis& analysis, const std::string& uri, bool is_nested) {
  std::map<Range, Json> symbols;
  const auto add = [&](const std::string& name, SymbolKind kind, Range whole, Range selection,
                       const std::string& detail) {
    if (name.empty()) return;
    symbols[selection] =
        is_nested
            ? Json{{"name", name},
                   {"kind", kind},
                   {"detail", detail},
                   {"range", whole},
                   {"selectionRange", selection}}
            : Json{{"name", name}, {"kind", kind}, {"location", {{"uri", uri}, {"range", whole}}}};
  };
  for (const cases::Case& item : analysis.case_file().cases) {
    add(item.name, SymbolKind::Method, analysis.text().lines(item.first_line, item.end_line - 1),
        analysis.text().lines(item.first_line, item.first_line), "");
  }
  for (const Part& part : analysis.parts()) {
    if (analysis.document().language == Language::Cases && part.language == Language::Graph)
      continue;
    for (const dsl::syntax::Declaration& each : part.module->file.declarations) {
      const bool is_op = each.kind == dsl::syntax::Declaration::Kind::Op;
      if (const std::optional<SymbolKind> kind = symbol_kind_of(each)) {
        add(is_op ? each.value.text.substr(0, each.value.text.find('(')) : each.name.text, *kind,
            part.embedding.range(each.span),
            part.embedding.range(is_op ? each.value.span : each.name.span), each.comment);
      }
    }
  }
  Json list = Json::array();
  for (auto& [range, symbol] : symbols) list.push_back(std::move(symbol));
  return list;
}

Json formatting_of(const Analysis& analysis) {
  Edits edits(analysis.text());
  if (analysis.document().language != Language::Cases) edits.format_all();
  // The text of an error counts lines and columns.
  const auto quotes = [](const cases::Case& item) {
    return item.ending.kind == cases::Ending::Kind::Error ||
           item.ending.kind == cases::Ending::Kind::Warning;
  };
  const cases::CaseFile& file = analysis.case_file();
  if (std::ranges::none_of(file.cases, quotes)) edits.format_rules(file.defaults.rule_lines);
  for (const cases::Case& item : file.cases) {
    if (quotes(item)) continue;
    edits.format_rules(std::span(item.rule_lines).subspan(file.defaults.rule_lines.size()));
    edits.format(item.graph_line, item.ending_line);
  }
  return std::move(edits).take();
}

}  // namespace reknit::engine::lsp
