#include "dsl/format/line_formatter.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "dsl/syntax/parser.h"
#include "engine/support/utf8.h"

namespace reknit::dsl {
namespace {

bool is_opening(std::string_view token) { return token == "(" || token == "["; }
bool is_closing(std::string_view token) { return token == ")" || token == "]"; }
bool is_arithmetic(std::string_view token) {
  return token.find_first_not_of("+-*/%") == std::string_view::npos;
}
bool is_sign(std::string_view token) {
  return token.find_first_not_of("+-*/%|&<>=!:,@") == std::string_view::npos || token == ".";
}
bool is_integer(std::string_view token) {
  return token.find_first_not_of("0123456789_") == std::string_view::npos && token.front() != '_';
}

class LineFormatter {
 public:
  LineFormatter(std::span<const std::string_view> tokens, std::size_t indent, std::size_t padding,
                std::string& text)
      : tokens_(tokens), indent_(indent), padding_(padding), text_(text) {}

  void run() {
    start_row(indent_);
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (i > 0) separate(i);
      write(tokens_[i]);
      if (!tokens_[i].starts_with('#')) take_note(i);
    }
  }

 private:
  struct Bracket {
    std::size_t row_indent = 0;   // Of the row that it opens on; a closing bracket goes there.
    std::size_t item_indent = 0;  // Of the rows inside it.
    bool square = false;
    bool sliced = false;     // `xs[i+1:]`, in which arithmetic is tight.
    bool annotated = false;  // The current item is `name: type`, after which `=` has spaces.
  };

  void start_row(std::size_t indent) {
    text_.append(indent, ' ');
    row_indent_ = column_ = indent;
  }

  void write(std::string_view token) {
    text_ += token;
    column_ += std::ranges::count_if(token, engine::starts_character);
  }

  bool breaks_before(std::size_t i) const {
    return gap_between(tokens_[i - 1], tokens_[i]).find('\n') != std::string_view::npos;
  }

  void separate(std::size_t i) {
    const std::string_view token = tokens_[i];
    if (!breaks_before(i)) {
      if (token.starts_with('#')) return write("  ");
      if (needs_space(token)) write(" ");
      if (previous_ == ":") write(std::string(std::exchange(padding_, 0), ' '));
    } else if (open_.empty()) {
      text_ += " \\\n";
      start_row(indent_ + (2 * kIndentWidth));
    } else {
      text_ += '\n';
      start_row(is_closing(token) ? open_.back().row_indent : open_.back().item_indent);
    }
  }

  bool needs_space(std::string_view token) const {
    if (is_opening(previous_) || is_closing(token) || token == "," || after_prefix_) return false;
    if (previous_ == ",") return true;
    if (token == ".") return is_integer(previous_);
    if (token == ":" || (is_opening(token) && after_operand_)) return false;
    if (open_.empty()) return true;
    const Bracket& bracket = open_.back();
    if (previous_ == ":") return !bracket.square;
    if (previous_ == "=" || token == "=") return bracket.annotated;
    return !bracket.sliced ||
           !(is_arithmetic(previous_) || (is_arithmetic(token) && after_operand_));
  }

  void take_note(std::size_t i) {
    const std::string_view token = tokens_[i];
    if (is_opening(token)) {
      const bool hangs = breaks_before(i + 1) || tokens_[i + 1].starts_with('#');
      open_.push_back({.row_indent = row_indent_,
                       .item_indent = hangs ? row_indent_ + kIndentWidth : column_,
                       .square = token == "[",
                       .sliced = token == "[" && holds_colon(i)});
    } else if (is_closing(token)) {
      open_.pop_back();
    } else if (!open_.empty() && (token == ":" || token == ",")) {
      open_.back().annotated = token == ":";
    }
    const bool is_word = is_reserved(token) && previous_ != ".";
    after_prefix_ =
        token == "." || token == "@" || ((token == "-" || token == "*") && !after_operand_);
    after_operand_ = !is_word && !is_sign(token) && !is_opening(token);
    previous_ = token;
  }

  /// The limit on nesting bounds how often a token is looked at.
  bool holds_colon(std::size_t opening) const {
    for (std::size_t i = opening + 1, depth = 1; depth > 0; ++i) {
      if (depth == 1 && tokens_[i] == ":") return true;
      if (is_opening(tokens_[i])) ++depth;
      if (is_closing(tokens_[i])) --depth;
    }
    return false;
  }

  std::span<const std::string_view> tokens_;
  std::size_t indent_;
  std::size_t padding_;
  std::string& text_;

  std::vector<Bracket> open_;
  std::size_t row_indent_ = 0;
  std::size_t column_ = 0;
  std::string_view previous_;  // The last token that is not a comment.
  bool after_operand_ = false;
  bool after_prefix_ = false;
};

}  // namespace

void format_line(std::span<const std::string_view> tokens, std::size_t indent, std::size_t padding,
                 std::string& text) {
  LineFormatter(tokens, indent, padding, text).run();
}

}  // namespace reknit::dsl
