// Hover and signature help.

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/ops/op_table.h"
#include "engine/tools/lsp/features.h"

namespace reknit::engine::lsp {

namespace {

/// The line of a declaration, up to its body.
std::string header_of(const dsl::syntax::Declaration& declaration, const dsl::Source& source) {
  dsl::Span span{source.line_around(declaration.name.span).begin, declaration.span.end};
  if (!declaration.body.empty()) span.end = declaration.body.front().span.begin;
  if (!declaration.sections.empty()) span.end = declaration.sections.front().keyword.span.begin;
  const dsl::Source piece("", std::string(source.text(span)));
  Tokens tokens = scan(piece);
  while (!tokens.empty() &&
         (tokens.back().kind == Token::Kind::Comment || tokens.back().text == ":"))
    tokens.pop_back();
  return piece.text().substr(0, tokens.empty() ? 0 : tokens.back().span.end);
}

std::string schema_of(const Op& op) {
  if (!op.schema.empty()) return op.schema;
  const bool is_default = op.overload.empty() || op.overload == std::string_view("default");
  return fmt::format("{}::{}{}{}{}", op.space, op.base, is_default ? "" : ".",
                     is_default ? "" : op.overload, signature_of(op));
}

std::string signature_of_builtin(const dsl::BuiltinName& builtin) {
  if (builtin.form == dsl::BuiltinName::Form::Attribute)
    return fmt::format(".{} -> {}", builtin.name, describe(builtin.result));
  return fmt::format("{}({}{}) -> {}", builtin.name, describe(builtin.first),
                     builtin.most > 1 ? ", ..." : "", describe(builtin.result));
}

/// What stands between the commas of the first parentheses, without the lone `*` of a schema.
std::vector<std::string> parameters_in(const std::string& signature) {
  const dsl::Source source("", signature);
  std::vector<std::string> parameters;
  std::size_t depth = 0;
  std::optional<dsl::Span> current;
  for (const Token& token : scan(source)) {
    const bool closes = token.text == ")" || token.text == "]";
    if (depth == 1 && (closes || token.text == ",")) {
      if (current && source.text(*current) != "*") parameters.emplace_back(source.text(*current));
      current.reset();
      if (closes) break;
    } else if (depth > 0) {
      current = {current.value_or(token.span).begin, token.span.end};
    }
    depth += token.text == "(" || token.text == "[" ? 1 : 0;
    depth -= closes && depth > 0 ? 1 : 0;
  }
  return parameters;
}

bool is_named(std::string_view parameter, std::string_view name) {
  parameter = parameter.substr(0, parameter.find('='));
  return parameter.substr(parameter.rfind(' ') + 1) == name;
}

/// A user's comment stays text.
std::string as_markdown(const std::string& code, const std::string& prose) {
  std::string fence = "```";
  while (code.find(fence) != std::string::npos) fence += '`';
  std::string text = fmt::format("{0}python\n{1}\n{0}\n", fence, code);
  const bool has_spans = std::ranges::count(prose, '`') % 2 == 0 &&
                         prose.find("``") == std::string::npos &&
                         prose.find('\n') == std::string::npos;
  bool is_code = false;
  for (const char c : prose) {
    if (has_spans && c == '`') {
      is_code = !is_code;
    } else if (!is_code && std::string_view("\\`*_[]<>#!|&~").find(c) != std::string_view::npos) {
      text += '\\';
    }
    text += c;
  }
  return text;
}

/// In a line that does not parse, a name is taken for what could be called.
std::optional<Occurrence> guess_at(const Analysis& analysis, Position position) {
  const auto place = analysis.locate(position);
  if (!place) return std::nullopt;
  const auto& [part, offset] = *place;
  const Tokens tokens = scan(*part->source);
  const std::span<const Token> before = tokens_before(tokens, offset + 1);
  if (before.empty() || before.back().span.end < offset || before.size() == tokens.size() ||
      tokens[before.size()].text != "(")
    return std::nullopt;
  return Occurrence{.range = part->embedding.range(before.back().span),
                    .meaning = callee_in(*part->module, path_ending(before))};
}

}  // namespace

std::vector<std::string> signatures_of(const Meaning& meaning) {
  std::vector<std::string> signatures;
  if (meaning.declaration != nullptr)
    signatures.push_back(header_of(*meaning.declaration, *meaning.home));
  if (meaning.builtin != nullptr) signatures.push_back(signature_of_builtin(*meaning.builtin));
  std::ranges::transform(meaning.ops, std::back_inserter(signatures),
                         [](const Op* op) { return schema_of(*op); });
  return signatures;
}

std::string description_of(const Meaning& meaning) {
  if (meaning.declaration != nullptr) return meaning.declaration->comment;
  return meaning.builtin != nullptr ? std::string(meaning.builtin->summary) : "";
}

Json hover_at(Analysis& analysis, Position position, bool takes_markdown) {
  const Occurrence* known = analysis.occurrence_at(position);
  const std::optional<Occurrence> found = known != nullptr ? *known : guess_at(analysis, position);
  if (!found) return nullptr;
  const std::string code = fmt::format("{}", fmt::join(signatures_of(found->meaning), "\n"));
  if (code.empty()) return nullptr;
  const std::string prose = description_of(found->meaning);
  const std::string value =
      takes_markdown ? as_markdown(code, prose) : fmt::format("{}\n\n{}", code, prose);
  return {{"range", found->range},
          {"contents", {{"kind", takes_markdown ? "markdown" : "plaintext"}, {"value", value}}}};
}

Json signatures_at(Analysis& analysis, Position position) {
  const auto place = analysis.locate(position);
  if (!place) return nullptr;
  const Tokens tokens = scan(*place->first->source);
  const std::optional<OpenCall> call = open_call(tokens_before(tokens, place->second));
  if (!call) return nullptr;
  const Meaning callee = callee_in(*place->first->module, call->callee);

  Json signatures = Json::array();
  std::optional<std::size_t> fitting;
  for (const std::string& label : signatures_of(callee)) {
    const std::vector<std::string> parameters = parameters_in(label);
    std::size_t active = call->position + (callee.is_method || call->follows_dot ? 1 : 0);
    if (!call->keyword.empty()) {
      active = static_cast<std::size_t>(
          std::ranges::find_if(
              parameters, [&](const std::string& each) { return is_named(each, call->keyword); }) -
          parameters.begin());
    }
    if (!fitting && active < parameters.size()) fitting = signatures.size();
    Json labels = Json::array();
    for (const std::string& parameter : parameters) labels.push_back({{"label", parameter}});
    signatures.push_back({{"label", label},
                          {"documentation", description_of(callee)},
                          {"parameters", labels},
                          {"activeParameter", active}});
  }
  if (signatures.empty()) return nullptr;
  const Json active = signatures[fitting.value_or(0)]["activeParameter"];
  return {{"signatures", signatures},
          {"activeSignature", fitting.value_or(0)},
          {"activeParameter", active}};
}

}  // namespace reknit::engine::lsp
