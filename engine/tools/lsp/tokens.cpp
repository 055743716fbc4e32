#include "engine/tools/lsp/tokens.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/support/words.h"

namespace reknit::engine::lsp {

namespace {

bool declares(std::string_view word) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"rule", "pattern", "def", "extern", "option", "ops", "op",
                                       "import", "graph", "symbol", "@"});
  return std::ranges::count(kWords, word) != 0;
}

/// The kind and the length of the token that `text` starts with. None goes beyond its line.
std::pair<Token::Kind, std::size_t> first_token(std::string_view text) {
  using enum Token::Kind;
  const char first = text.front();
  std::size_t end = 1;
  const auto take_while = [&](const auto& goes_on) {
    while (end < text.size() && text[end] != '\n' && goes_on(text[end])) ++end;
    return end;
  };
  if (first == '#') return {Comment, take_while([](char) { return true; })};
  if (is_digit(first)) {
    return {Number, take_while([&](char c) {
              return is_word_character(c) || c == '.' ||
                     ((c == '-' || c == '+') && (text[end - 1] | ' ') == 'e');
            })};
  }
  if (is_word_character(first)) return {Word, take_while(is_word_character)};
  if (first == '"' || first == '\'') {
    bool is_escaped = false;
    take_while(
        [&](char c) { return std::exchange(is_escaped, !is_escaped && c == '\\') || c != first; });
    return {String, end < text.size() && text[end] == first ? end + 1 : end};
  }
  const bool is_pair = text.size() > 1 && text[1] == '=' &&
                       std::string_view("=!<>:").find(first) != std::string_view::npos;
  return {Sign, is_pair ? 2 : 1};
}

}  // namespace

bool is_word_character(char c) {
  return engine::is_word_character(c) || static_cast<unsigned char>(c) >= 0x80;
}

Tokens scan(const dsl::Source& source) {
  const std::string_view text = source.text();
  Tokens tokens;
  bool starts_line = true;
  for (std::uint32_t at = 0; at < text.size();) {
    if (text[at] == ' ' || text[at] == '\t' || text[at] == '\n') {
      starts_line |= text[at++] == '\n';
      continue;
    }
    const auto [kind, length] = first_token(text.substr(at));
    const std::string_view spelled = text.substr(at, length);
    const bool is_at_margin = at == 0 || text[at - 1] == '\n';
    const dsl::Span span{at, at + static_cast<std::uint32_t>(length)};
    tokens.push_back({kind, span, spelled, std::exchange(starts_line, false),
                      is_at_margin && declares(spelled)});
    at = span.end;
  }
  return tokens;
}

std::span<const Token> tokens_before(const Tokens& tokens, std::uint32_t offset) {
  return {tokens.begin(), std::ranges::partition_point(tokens, [&](const Token& token) {
            return token.span.begin < offset;
          })};
}

Path path_ending(std::span<const Token> tokens) {
  Path path;
  while (!tokens.empty() && tokens.back().kind == Token::Kind::Word) {
    path.insert(path.begin(), tokens.back().text);
    if (tokens.size() < 2 || tokens[tokens.size() - 2].text != ".") break;
    tokens = tokens.first(tokens.size() - 2);
  }
  return path;
}

std::optional<OpenCall> open_call(std::span<const Token> tokens) {
  OpenCall call;
  std::size_t depth = 0;
  for (std::size_t end = tokens.size(); end > 0 && !tokens[end - 1].starts_declaration; --end) {
    const std::size_t i = end - 1;
    const std::string_view text = tokens[i].kind == Token::Kind::Sign ? tokens[i].text : "";
    const bool opens = text == "(" || text == "[";
    if (text == ")" || text == "]") {
      ++depth;
    } else if (depth > 0) {
      depth -= static_cast<std::size_t>(opens);
    } else if (text == ",") {
      ++call.position;
    } else if (text == "=" && i > 0) {
      if (call.position == 0) call.keyword = tokens[i - 1].text;
      call.keywords.push_back(tokens[i - 1].text);
    } else if (opens) {
      call.callee = text == "(" ? path_ending(tokens.first(i)) : Path();
      const std::size_t length = 2 * call.callee.size();
      call.follows_dot = length > 0 && i >= length && tokens[i - length].text == ".";
      if (!call.callee.empty()) return call;
      call = {};  // These brackets are within one argument.
    }
  }
  return std::nullopt;
}

dsl::Span find_word(const dsl::Source& source, dsl::Span span, std::string_view word, bool last) {
  const std::string_view text = source.text(span);
  const auto is_inside = [&](std::size_t at) {
    return at < text.size() && is_word_character(text[at]);
  };
  for (std::size_t at = last ? text.rfind(word) : text.find(word);
       !word.empty() && at != std::string_view::npos;) {
    const auto begin = span.begin + static_cast<std::uint32_t>(at);
    if (!is_inside(at - 1) && !is_inside(at + word.size()))
      return {begin, begin + static_cast<std::uint32_t>(word.size())};
    if (last && at == 0) break;
    at = last ? text.rfind(word, at - 1) : text.find(word, at + 1);
  }
  return span;
}

}  // namespace reknit::engine::lsp
