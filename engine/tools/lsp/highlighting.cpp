// Semantic tokens.

#include <algorithm>
#include <array>
#include <map>

#include "dsl/syntax/literals.h"
#include "dsl/syntax/parser.h"
#include "engine/tools/lsp/features.h"

namespace reknit::engine::lsp {

namespace {

/// In the order of the legend.
enum class Hue : std::uint8_t {
  Keyword,
  Comment,
  String,
  Number,
  Variable,
  Parameter,
  Function,
  Macro,
  Class,
  Namespace,
  Property,
  Member,
  Decorator
};
constexpr std::array kHueNames = {"keyword",   "comment",    "string",   "number", "variable",
                                  "parameter", "function",   "macro",    "class",  "namespace",
                                  "property",  "enumMember", "decorator"};
constexpr unsigned kDeclaration = 1;
constexpr unsigned kReadonly = 2;
constexpr unsigned kDefaultLibrary = 4;

struct Stroke {
  Range range;
  Hue hue;
  unsigned modifiers = 0;
};

Stroke stroke_of(const Occurrence& occurrence, const std::string& path) {
  using enum Meaning::Role;
  const unsigned declares =
      occurrence.definition == Site{path, nullptr, occurrence.range} ? kDeclaration : 0;
  const auto in = [&](Hue hue, unsigned modifiers = 0) {
    return Stroke{occurrence.range, hue, modifiers | declares};
  };
  switch (occurrence.meaning.role) {
    case Unknown:
    case Variable: return in(Hue::Variable);
    case Parameter:
    case Argument: return in(Hue::Parameter);
    case Helper:
    case Group: return in(Hue::Macro);
    case Option: return in(Hue::Variable, kReadonly);
    case Rule:
    case Graph: return in(Hue::Class);
    case Op: return in(Hue::Function);
    case Builtin: return in(Hue::Function, kDefaultLibrary);
    case Namespace:
    case Import: return in(Hue::Namespace);
    case Attribute: return in(Hue::Property);
    case Constant: return in(Hue::Member);
    case Decorator: break;
  }
  return in(Hue::Decorator);
}

/// By the tokens alone, which is all there is to a line that does not parse.
std::optional<Hue> hue_of(const Tokens& tokens, std::size_t i) {
  constexpr auto kSections =
      std::to_array<std::string_view>({"match", "where", "rewrite", "example", "means"});
  const Token& token = tokens[i];
  const std::string_view next = i + 1 < tokens.size() ? tokens[i + 1].text : "";
  switch (token.kind) {
    case Token::Kind::Comment: return Hue::Comment;
    case Token::Kind::String: return Hue::String;
    case Token::Kind::Number: return Hue::Number;
    case Token::Kind::Sign: return std::nullopt;
    case Token::Kind::Word: break;
  }
  const bool is_section =
      token.starts_line && next == ":" && std::ranges::count(kSections, token.text) != 0;
  if (token.starts_declaration || is_section || dsl::is_reserved(token.text)) return Hue::Keyword;
  if (dsl::constant_named(token.text)) return Hue::Member;
  return next == "(" ? Hue::Function : Hue::Variable;
}

/// For a line of a case that is in none of its parts.
std::optional<Stroke> stroke_of_line(const Text& text, std::size_t number) {
  const std::string_view line = text.line(number);
  const std::string_view key = line.substr(0, line.find(':'));
  if (line.starts_with('#')) return Stroke{text.lines(number, number), Hue::Comment};
  if (line.starts_with("==")) return Stroke{text.lines(number, number), Hue::Class, kDeclaration};
  if (line.starts_with("--")) return Stroke{text.lines(number, number), Hue::Keyword};
  if (std::ranges::count(cases::setting_keys(), key) +
          std::ranges::count(cases::setting_flags(), key) ==
      0)
    return std::nullopt;
  return Stroke{{text.position(number, 0), text.position(number, key.size())}, Hue::Keyword};
}

}  // namespace

Json token_legend() {
  return {{"tokenTypes", kHueNames},
          {"tokenModifiers", {"declaration", "readonly", "defaultLibrary"}}};
}

Json semantic_tokens_of(Analysis& analysis) {
  // Of those that start at one place, the first stays.
  std::map<Position, Stroke> strokes;
  const auto add = [&](const Stroke& stroke) { strokes.try_emplace(stroke.range.start, stroke); };
  for (const Occurrence& occurrence : analysis.occurrences())
    add(stroke_of(occurrence, analysis.document().path));
  for (const Part& part : analysis.parts()) {
    const Tokens tokens = scan(*part.source);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (const std::optional<Hue> hue = hue_of(tokens, i))
        add({part.embedding.range(tokens[i].span), *hue});
    }
  }
  for (std::size_t line = 0; line < analysis.case_file().lines.size(); ++line) {
    if (const std::optional<Stroke> stroke = stroke_of_line(analysis.text(), line)) add(*stroke);
  }

  std::vector<std::uint32_t> data;
  Range last;
  for (const auto& [start, stroke] : strokes) {
    const Position end = stroke.range.end;
    if (start < last.end || end.line != start.line || end.character <= start.character) continue;
    const std::uint32_t lines = start.line - last.start.line;
    data.insert(data.end(), {lines, start.character - (lines == 0 ? last.start.character : 0),
                             end.character - start.character,
                             static_cast<std::uint32_t>(stroke.hue), stroke.modifiers});
    last = stroke.range;
  }
  return {{"data", data}};
}

}  // namespace reknit::engine::lsp
