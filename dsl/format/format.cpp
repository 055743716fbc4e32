#include "dsl/format/format.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "dsl/format/line_formatter.h"
#include "dsl/syntax/line_parser.h"
#include "dsl/syntax/lines.h"
#include "dsl/syntax/parser.h"
#include "reknit/error.h"

namespace reknit::dsl {
namespace {

/// Whether two parts of trees are the same but for their places.
struct SameSyntax {
  template <class T>
  bool operator()(const std::vector<T>& a, const std::vector<T>& b) const {
    return std::ranges::equal(a, b, *this);
  }
  bool operator()(const syntax::Name& a, const syntax::Name& b) const { return a.text == b.text; }
  bool operator()(const syntax::Expr& a, const syntax::Expr& b) const {
    return a.kind == b.kind && a.text == b.text && fields(a, b, &syntax::Expr::children);
  }
  bool operator()(const syntax::Decorator& a, const syntax::Decorator& b) const {
    return fields(a, b, &syntax::Decorator::name, &syntax::Decorator::argument);
  }
  bool operator()(const syntax::Parameter& a, const syntax::Parameter& b) const {
    using T = syntax::Parameter;
    return fields(a, b, &T::name, &T::annotation, &T::value);
  }
  bool operator()(const syntax::Statement& a, const syntax::Statement& b) const {
    using T = syntax::Statement;
    return a.kind == b.kind && fields(a, b, &T::target, &T::annotation, &T::value);
  }
  bool operator()(const syntax::Section& a, const syntax::Section& b) const {
    return fields(a, b, &syntax::Section::keyword, &syntax::Section::body);
  }
  bool operator()(const syntax::Declaration& a, const syntax::Declaration& b) const {
    using T = syntax::Declaration;
    return a.kind == b.kind && a.comment == b.comment &&
           fields(a, b, &T::name, &T::decorators, &T::parameters, &T::value, &T::body,
                  &T::sections);
  }
  bool operator()(const syntax::File& a, const syntax::File& b) const {
    return a.comment == b.comment && fields(a, b, &syntax::File::declarations);
  }

  template <class T, class... Members>
  bool fields(const T& a, const T& b, Members... members) const {
    return ((*this)(a.*members, b.*members) && ...);
  }
};

std::vector<std::string_view> trimmed_tokens(const Source& source) {
  std::vector<std::string_view> tokens = tokens_of(source);
  for (std::string_view& token : tokens) token = token.substr(0, token.find_last_not_of(" \t") + 1);
  return tokens;
}

/// Lays out the lines of a file, and the comments and blank lines between them.
class FileFormatter {
 public:
  FileFormatter(const syntax::File& file, std::span<const std::string_view> tokens)
      : source_(*file.source), tokens_(tokens) {
    for (const syntax::Declaration& declaration : file.declarations) align(declaration.sections);
  }

  std::string run(std::span<const Line> lines) {
    for (const Line& line : lines) {
      const std::size_t level =
          level_of(line.indent.size()) + (line.indent.size() > indents_.back() ? 1 : 0);
      comments(line.span.begin, level);
      indents_.resize(level + 1, line.indent.size());
      const auto padding = paddings_.find(line.span.begin);
      put(length_of(line), level, padding == paddings_.end() ? 0 : padding->second);
      in_body_ = level > 0;
      after_colon_ = source_.text(line.span).ends_with(':');
    }
    comments(source_.text().size(), 0);
    return std::move(text_);
  }

 private:
  /// The statements of a declaration's one-line sections start in one column.
  void align(std::span<const syntax::Section> sections) {
    std::vector<const syntax::Name*> keywords;
    std::size_t widest = 0;
    for (const syntax::Section& section : sections) {
      if (source_.line(section.keyword.span) != source_.line(section.body.front().span)) continue;
      keywords.push_back(&section.keyword);
      widest = std::max(widest, section.keyword.text.size());
    }
    for (const syntax::Name* keyword : keywords)
      paddings_[keyword->span.begin] = widest - keyword->text.size();
  }

  std::uint32_t offset_of(std::size_t token) const {
    return static_cast<std::uint32_t>(tokens_[token].data() - source_.text().data());
  }

  /// Among the blocks that are open.
  std::size_t level_of(std::size_t indent) const {
    return std::ranges::upper_bound(indents_, indent) - indents_.begin() - 1;
  }

  /// In tokens, with the comment at its end.
  std::size_t length_of(const Line& line) const {
    const std::uint32_t end = source_.line_around({line.span.end}).end;
    std::size_t last = next_;
    while (last < tokens_.size() && offset_of(last) < end) ++last;
    return last - next_;
  }

  /// A comment goes with the line below it, unless it is indented like a deeper block above. One
  /// that is indented stays so, or it would become a declaration's description.
  void comments(std::size_t end, std::size_t level_below) {
    while (next_ < tokens_.size() && offset_of(next_) < end) {
      const std::size_t indent = offset_of(next_) - source_.line_around({offset_of(next_)}).begin;
      put(1, std::max({level_below, level_of(indent), std::min<std::size_t>(indent, 1)}), 0);
      after_colon_ = false;
    }
  }

  void put(std::size_t count, std::size_t level, std::size_t padding) {
    const bool has_blank =
        next_ > 0 && std::ranges::count(gap_between(tokens_[next_ - 1], tokens_[next_]), '\n') > 1;
    const bool ends_body = level == 0 && std::exchange(in_body_, false);
    if (ends_body || (has_blank && !after_colon_)) text_ += '\n';
    format_line(tokens_.subspan(next_, count), level * kIndentWidth, padding, text_);
    text_ += '\n';
    next_ += count;
  }

  const Source& source_;
  std::span<const std::string_view> tokens_;
  std::unordered_map<std::uint32_t, std::size_t>
      paddings_;  // By the offset of a section's keyword.
  std::size_t next_ = 0;
  std::vector<std::size_t> indents_ = {0};  // As the author wrote them, by level.
  bool in_body_ = false;
  bool after_colon_ = false;
  std::string text_;
};

}  // namespace

std::string format(const SourcePtr& source) {
  Diagnostics diagnostics;
  const syntax::File file = parse(source, diagnostics);
  diagnostics.throw_if_errors();
  const std::vector<std::string_view> tokens = trimmed_tokens(*source);
  const auto result = std::make_shared<const Source>(
      source->path(), FileFormatter(file, tokens).run(split_lines(source, diagnostics)));

  const syntax::File again = parse(result, diagnostics);
  if (diagnostics.error_count() != 0 || tokens != tokens_of(*result) ||
      !SameSyntax()(file, again)) {
    throw Error(source->path() +
                ": formatting would change what the file says, which is a fault in reknit");
  }
  return result->text();
}

}  // namespace reknit::dsl
