#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "dsl/source/source.h"

namespace reknit::engine::lsp {

/// What can be told of any text, even of a line that is still being typed.
struct Token {
  enum class Kind : std::uint8_t { Word, Number, String, Comment, Sign };

  Kind kind = Kind::Sign;
  dsl::Span span;
  std::string_view text;
  bool starts_line = false;
  bool starts_declaration = false;
};

using Tokens = std::vector<Token>;
using Path = std::vector<std::string_view>;

bool is_word_character(char c);
Tokens scan(const dsl::Source& source);
/// Those that begin before `offset`.
std::span<const Token> tokens_before(const Tokens& tokens, std::uint32_t offset);

/// The names of the `a.b.c` that `tokens` end with.
Path path_ending(std::span<const Token> tokens);

/// The innermost call whose parenthesis is open at the end of some tokens.
struct OpenCall {
  Path callee;
  bool follows_dot = false;  // As in `f(x).callee(`.
  std::size_t position = 0;  // Of the argument that is being written.
  std::string_view keyword;  // Its name, if it has one.
  std::vector<std::string_view> keywords;
};

std::optional<OpenCall> open_call(std::span<const Token> tokens);

/// Where `word` stands as a whole word in `span`, first or last. All of `span` if it does not.
dsl::Span find_word(const dsl::Source& source, dsl::Span span, std::string_view word,
                    bool last = false);

}  // namespace reknit::engine::lsp
