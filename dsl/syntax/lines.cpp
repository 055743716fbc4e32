#include "dsl/syntax/lines.h"

#include <algorithm>

#include <fmt/format.h>

#include "dsl/syntax/parser.h"
#include "dsl/syntax/syntax_errors.h"
#include "engine/support/utf8.h"

namespace reknit::dsl {
namespace {

constexpr std::string_view kOpeningBrackets = "([{";
constexpr std::string_view kClosingBrackets = ")]}";

class LineSplitter {
 public:
  explicit LineSplitter(std::string_view text) : text_(text) {}

  void check_encoding() const {
    for (std::uint32_t at = 0; at < text_.size(); ++at) {
      if (static_cast<signed char>(text_[at]) > 0) continue;
      const engine::Character character = engine::first_character(text_.substr(at));
      if (!character.valid) throw SyntaxError({at, at + 1}, "the file is not valid UTF-8");
      if (character.code == 0) {
        throw SyntaxError({at, at + 1}, "the file holds a NUL byte; it must be UTF-8 text");
      }
      at += character.bytes - 1;
    }
  }

  /// Moves to the first token of the next line, if there is one.
  bool start(Line& line) {
    for (; at_ < text_.size(); at_ = end_of_line(at_) + 1) {
      const std::uint32_t first = skip_indent(at_);
      if (is_blank(first)) continue;
      line = {.indent = text_.substr(at_, first - at_), .span = {first, first}};
      at_ = first;
      return true;
    }
    return false;
  }

  /// Finds the end of a line that was started.
  void finish(Line& line) {
    open_.clear();
    while (at_ < text_.size() && (text_[at_] != '\n' || !open_.empty())) {
      if (skip_layout()) continue;
      step(line);
      line.span.end = at_;
    }
    if (!open_.empty()) throw never_closed();
    ++at_;
  }

  /// After a mistake, moves to the next line that does not look like a continuation.
  void abandon(const Line& line) { at_ = next_statement(line); }

 private:
  std::uint32_t clamp(std::size_t at) const {
    return static_cast<std::uint32_t>(std::min(at, text_.size()));
  }
  std::uint32_t end_of_line(std::uint32_t at) const { return clamp(text_.find('\n', at)); }
  std::uint32_t skip_indent(std::uint32_t at) const {
    return clamp(text_.find_first_not_of(" \t", at));
  }
  bool is_blank(std::uint32_t first) const {
    return first == text_.size() || text_[first] == '\n' || text_[first] == '#';
  }

  std::uint32_t next_statement(const Line& line) const {
    std::uint32_t at = end_of_line(line.span.begin) + 1;
    for (; at < text_.size(); at = end_of_line(at) + 1) {
      const std::uint32_t first = skip_indent(at);
      if (is_blank(first) || kClosingBrackets.find(text_[first]) != std::string_view::npos)
        continue;
      if (first - at <= line.indent.size()) break;
    }
    return at;
  }

  bool skip_layout() {
    switch (text_[at_]) {
      case ' ':
      case '\t':
      case '\n': ++at_; return true;
      case '#': at_ = end_of_line(at_); return true;
      case '\\':
        if (!text_.substr(at_).starts_with("\\\n")) return false;
        at_ += 2;
        return true;
      default: return false;
    }
  }

  void step(const Line& line) {
    switch (text_[at_]) {
      case '(':
      case '[':
      case '{': open_bracket(line); break;
      case ')':
      case ']':
      case '}': close_bracket(line); break;
      case '"':
      case '\'': skip_string(); break;
      default: break;
    }
    ++at_;
  }

  void open_bracket(const Line& line) {
    if (open_.size() == kMaxNesting) {
      throw at_ >= next_statement(line) ? never_closed() : too_deep({at_, at_ + 1});
    }
    open_.push_back(at_);
  }

  void close_bracket(const Line& line) {
    const char found = text_[at_];
    if (open_.empty())
      throw SyntaxError({at_, at_ + 1}, fmt::format("this `{}` closes nothing", found));
    const char wanted = kClosingBrackets[kOpeningBrackets.find(text_[open_.back()])];
    if (found != wanted) {
      if (at_ >= next_statement(line)) throw never_closed();
      throw SyntaxError({at_, at_ + 1}, fmt::format("expected `{}`, found `{}`", wanted, found));
    }
    open_.pop_back();
  }

  /// Stops on the closing quote.
  void skip_string() {
    const std::uint32_t begin = at_;
    const char quote = text_[begin];
    if (text_.substr(begin, 3) == std::string(3, quote)) {
      throw SyntaxError(
          {begin, begin + 3},
          "the language has no triple-quoted strings; a `#` comment describes what follows it");
    }
    bool escaped = false;
    for (++at_; at_ < text_.size() && text_[at_] != '\n'; ++at_) {
      if (text_[at_] == quote && !escaped) return;
      escaped = text_[at_] == '\\' && !escaped;
    }
    throw SyntaxError({begin, at_}, "this string is not closed on its line");
  }

  SyntaxError never_closed() const {
    const std::uint32_t at = open_.front();
    return {{at, at + 1}, fmt::format("this `{}` is never closed", text_[at])};
  }

  std::string_view text_;
  std::uint32_t at_ = 0;
  std::vector<std::uint32_t> open_;  // Where the brackets are that are still open.
};

}  // namespace

std::vector<Line> split_lines(const SourcePtr& source, Diagnostics& diagnostics) {
  LineSplitter splitter(source->text());
  try {
    splitter.check_encoding();
  } catch (const SyntaxError& error) {
    diagnostics.error(source, error.span, error.what(), "syntax");
    return {};
  }
  std::vector<Line> lines;
  for (Line line; splitter.start(line); lines.push_back(line)) {
    try {
      splitter.finish(line);
    } catch (const SyntaxError& error) {
      diagnostics.error(source, error.span, error.what(), "syntax");
      line.broken = true;
      splitter.abandon(line);
    }
  }
  return lines;
}

}  // namespace reknit::dsl
