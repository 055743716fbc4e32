#include "dsl/syntax/parser.h"

#include <algorithm>
#include <array>
#include <span>

#include "dsl/syntax/line_parser.h"
#include "dsl/syntax/lines.h"
#include "dsl/syntax/syntax_errors.h"

namespace reknit::dsl {
namespace {

/// Joins whole lines of comments into one line of prose.
std::string prose_of(std::string_view comments) {
  std::string prose;
  while (!comments.empty()) {
    const std::string_view line = comments.substr(0, comments.find('\n'));
    comments.remove_prefix(std::min(line.size() + 1, comments.size()));
    const std::size_t first = line.find_first_not_of("# \t");
    if (first == std::string_view::npos) continue;
    if (!prose.empty()) prose += ' ';
    prose += line.substr(first, line.find_last_not_of(" \t") + 1 - first);
  }
  return prose;
}

/// The word after the keyword, or after the `::` of a schema, in a line that may not parse.
std::string declared_name(std::string_view line) {
  if (line.starts_with("extern ")) line.remove_prefix(std::min(line.find("def"), line.size()));
  const std::size_t before =
      line.starts_with("op ") ? line.find("::") + 1 : line.find_first_of(" \t");
  line.remove_prefix(std::min(line.find_first_not_of(": \t", before), line.size()));
  return std::string(line.substr(0, line.find_first_of(" \t(:=.")));
}

/// Arranges a file's lines into declarations by their indentation.
class FileParser {
 public:
  FileParser(const SourcePtr& source, Diagnostics& diagnostics)
      : source_(source), diagnostics_(diagnostics), parser_(*source) {}

  syntax::File parse() {
    syntax::File file{.source = source_, .comment = opening_comment()};
    const std::vector<Line> lines = split_lines(source_, diagnostics_);
    for (Lines rest = lines; !rest.empty();) {
      sound_ = true;
      const std::string_view head = source_->text(rest.front().span);
      syntax::Declaration declaration = decorated(rest);
      if (sound_) {
        file.declarations.push_back(std::move(declaration));
      } else {
        file.broken.push_back(declared_name(head));
      }
    }
    return file;
  }

 private:
  using Lines = std::span<const Line>;

  /// A line, and those that are indented below it.
  struct Block {
    Line head;
    Lines body;
  };

  static Block take_block(Lines& lines) {
    std::size_t end = 1;
    while (end < lines.size() && lines[end].indent.size() > lines[0].indent.size()) ++end;
    const Block block{lines[0], lines.subspan(1, end - 1)};
    lines = lines.subspan(end);
    return block;
  }

  syntax::Declaration decorated(Lines& rest) {
    const std::uint32_t begin = rest.front().span.begin;
    std::vector<syntax::Decorator> decorators;
    std::string comment;
    syntax::Declaration result;
    do {
      const Block block = take_block(rest);
      const std::string above = comment_above(block.head);
      comment += comment.empty() || above.empty() ? above : ' ' + above;
      result = declaration(block);
      std::ranges::move(result.decorators, std::back_inserter(decorators));
    } while (result.kind == syntax::Declaration::Kind::Apply && !rest.empty() &&
             !blank_line_between(result.span, rest.front().span));
    result.span.begin = begin;
    result.decorators = std::move(decorators);
    result.comment = std::move(comment);
    return result;
  }

  syntax::Declaration declaration(const Block& block) {
    const Line& first_indented =
        block.head.indent.empty() && !block.body.empty() ? block.body.front() : block.head;
    if (!first_indented.indent.empty()) indent_ = first_indented.indent.front();
    syntax::Declaration result;
    const bool parsed =
        attempt(block.head, "", [&] { result = parser_.declaration(block.head.span); });
    if (parsed && !check_body(block)) return result;
    // The keyword tells what the body holds even if the rest of the line is wrong.
    const auto opens_with = [&](std::string_view keyword) {
      return std::string_view(source_->text()).substr(block.head.span.begin).starts_with(keyword);
    };
    if (opens_with("rule") || opens_with("pattern")) {
      sections(block.body, result.sections);
    } else if (opens_with("def") || opens_with("graph") || opens_with("op")) {
      statements(block.body, result.body);
    }
    if (!block.body.empty()) result.span.end = block.body.back().span.end;
    return result;
  }

  void sections(Lines lines, std::vector<syntax::Section>& result) {
    const std::string_view indent = lines.empty() ? "" : lines.front().indent;
    while (!lines.empty()) {
      const Block block = take_block(lines);
      syntax::Section& section = result.emplace_back();
      const bool parsed =
          attempt(block.head, indent, [&] { section = parser_.section(block.head.span); });
      if (!parsed || check_body(block)) statements(block.body, section.body);
    }
  }

  void statements(Lines lines, std::vector<syntax::Statement>& result) {
    const std::string_view indent = lines.empty() ? "" : lines.front().indent;
    result.reserve(lines.size());
    while (!lines.empty()) {
      const Block block = take_block(lines);
      // The body of a statement that the language lacks needs no message of its own.
      if (attempt(block.head, indent,
                  [&] { result.push_back(parser_.statement(block.head.span)); })) {
        check_body(block);
      }
    }
  }

  /// Runs `parse_line` if the line is fit for it, and reports what goes wrong.
  bool attempt(const Line& line, std::string_view indent, const auto& parse_line) {
    if (line.broken) return sound_ = false;
    if (line.indent != indent || indent.find_first_not_of(indent_) != std::string_view::npos) {
      return reject_indent(line, indent.empty() ? "a declaration cannot be indented"
                                                : "this indentation matches no line above");
    }
    try {
      parse_line();
    } catch (const SyntaxError& error) {
      return reject(error.span, error.what());
    }
    return true;
  }

  /// A line has a body exactly if it ends in a colon.
  bool check_body(const Block& block) {
    const Span last{block.head.span.end - 1, block.head.span.end};
    const bool opens = source_->text(last) == ":";
    if (opens && block.body.empty())
      return reject(last, "expected an indented block below this `:`");
    if (opens || block.body.empty()) return true;
    return reject_indent(block.body.front(),
                         "unexpected indentation; a block starts below a line that ends in `:`");
  }

  bool reject_indent(const Line& line, const char* message) {
    const bool mixed = line.indent.find_first_not_of(indent_) != std::string_view::npos;
    const auto width = static_cast<std::uint32_t>(line.indent.size());
    return reject({line.span.begin - width, line.span.begin},
                  mixed ? "the indentation mixes tabs and spaces" : message);
  }

  bool reject(Span span, std::string message) {
    diagnostics_.error(source_, span, std::move(message), "syntax");
    return sound_ = false;
  }

  /// Blank lines and comments lie between any two lines, and nothing else does.
  bool blank_line_between(Span above, Span below) const {
    for (Span line = source_->line_around({above.end}); line.end + 1 < below.begin;) {
      line = source_->line_around({line.end + 1});
      if (is_blank(line)) return true;
    }
    return false;
  }

  bool is_blank(Span line) const {
    return source_->text(line).find_first_not_of(" \t") == std::string_view::npos;
  }

  std::string comment_above(const Line& line) const {
    const std::uint32_t end = source_->line_around(line.span).begin;
    std::uint32_t begin = end;
    while (begin > 0) {
      const Span above = source_->line_around({begin - 1});
      if (!source_->text(above).starts_with('#')) break;
      begin = above.begin;
    }
    return prose_of(source_->text({begin, end}));
  }

  std::string opening_comment() const {
    const std::string& text = source_->text();
    const auto begin =
        static_cast<std::uint32_t>(std::min(text.find_first_not_of(" \t\n"), text.size()));
    Span line = source_->line_around({begin});
    while (source_->text(line).starts_with('#')) {
      if (line.end == text.size()) return prose_of(source_->text({begin, line.end}));
      line = source_->line_around({line.end + 1});
    }
    return is_blank(line) && line.begin > begin ? prose_of(source_->text({begin, line.begin})) : "";
  }

  const SourcePtr& source_;
  Diagnostics& diagnostics_;
  LineParser parser_;
  char indent_ = ' ';  // What the current declaration is indented with.
  bool sound_ = true;  // Whether it has no mistake so far.
};

}  // namespace

bool is_reserved(std::string_view word) {
  static constexpr std::array<std::string_view, 32> kReserved = {
      "and",    "as",   "assert", "async",  "await",  "break",   "class",    "continue",
      "def",    "del",  "elif",   "else",   "except", "finally", "for",      "from",
      "global", "if",   "import", "in",     "is",     "lambda",  "nonlocal", "not",
      "or",     "pass", "raise",  "return", "try",    "while",   "with",     "yield"};
  return word.size() > 1 && std::ranges::any_of(kReserved, [&](std::string_view reserved) {
           return reserved.front() == word.front() && reserved == word;
         });
}

syntax::File parse(const SourcePtr& source, Diagnostics& diagnostics) {
  return FileParser(source, diagnostics).parse();
}

}  // namespace reknit::dsl
