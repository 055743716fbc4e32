// Completion, which goes by tokens, since the line may not parse yet.

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "dsl/syntax/literals.h"
#include "dsl/syntax/parser.h"
#include "engine/ops/op_table.h"
#include "engine/passes/pass.h"
#include "engine/support/spelling.h"
#include "engine/tools/lsp/features.h"
#include "rules/shipped.h"

namespace reknit::engine::lsp {

namespace {

/// `CompletionItemKind`.
enum class ItemKind : std::uint8_t {
  Function = 3,
  Field = 5,
  Variable = 6,
  Module = 9,
  Property = 10,
  Keyword = 14,
  File = 17,
  Constant = 21
};

/// Those that start with what has been typed. What is offered first is sorted first.
class Offers {
 public:
  Offers(std::string_view prefix, Range range) : prefix_(prefix), range_(range) {}

  bool wants(std::string_view name) const {
    // PyTorch has hundreds of private ops.
    return name.starts_with(prefix_) && !(prefix_.empty() && name.starts_with('_')) &&
           !seen_.contains(name);
  }

  void add(std::string_view name, ItemKind kind, const Meaning& meaning = {}) {
    if (!wants(name)) return;
    seen_.emplace(name);
    Json item = {{"label", name},
                 {"kind", kind},
                 {"sortText", fmt::format("{:05}", items_.size())},
                 {"textEdit", {{"range", range_}, {"newText", name}}}};
    if (const std::vector<std::string> signatures = signatures_of(meaning); !signatures.empty())
      item["detail"] = signatures.front();
    if (const std::string description = description_of(meaning); !description.empty())
      item["documentation"] = description;
    items_.push_back(std::move(item));
  }

  void add_words(std::string_view words, ItemKind kind) {
    for (const std::string_view word : words_of(words)) add(word, kind);
  }

  void add_files(const std::string& beside, bool with_extension) {
    std::error_code error;
    const std::filesystem::path own(beside);
    for (std::filesystem::directory_iterator entry(own.parent_path(), error), end;
         !error && entry != end; entry.increment(error)) {
      if (entry->path().extension() == ".rules" && entry->path() != own) {
        add((with_extension ? entry->path().filename() : entry->path().stem()).string(),
            ItemKind::File);
      }
    }
  }

  Json take() && { return {{"isIncomplete", true}, {"items", std::move(items_)}}; }

 private:
  std::string_view prefix_;
  Range range_;
  std::set<std::string, std::less<>> seen_;
  Json items_ = Json::array();
};

class Completer {
 public:
  /// `before` are the tokens ahead of the word that is being typed.
  Completer(const Part& part, const Tokens& tokens, std::span<const Token> before, Offers& offers)
      : part_(part), module_(*part.module), tokens_(tokens), before_(before), offers_(offers) {}

  void after_dot() {
    Path path = path_ending(before_.first(before_.size() - 1));
    if (!path.empty() && path.front() == "torch")
      path.erase(path.begin(), path.begin() + (path.size() > 1 && path[1] == "ops" ? 2 : 1));
    if (path.size() == 1 && !variables().contains(path.front()) && ops_of(path.front())) return;
    const std::vector<const Op*> ops = path.empty() || variables().contains(path.front())
                                           ? std::vector<const Op*>()
                                           : ops_in(module_, path);
    for (const Op* op : ops) {
      if (op->base == path.back()) offers_.add(op->overload, ItemKind::Function, {.ops = {op}});
    }
    if (!ops.empty()) return;
    for (const dsl::BuiltinName& builtin : dsl::kBuiltins) {
      const bool is_attribute = builtin.form == dsl::BuiltinName::Form::Attribute;
      if (is_attribute || builtin.first.kinds == dsl::StaticType::kTensor) {
        offers_.add(builtin.name, is_attribute ? ItemKind::Property : ItemKind::Function,
                    {.builtin = &builtin});
      }
    }
    offers_.add("meta", ItemKind::Property);
    ops_of("aten");
  }

  void in_expression() {
    arguments();
    for (const std::string_view name : variables()) offers_.add(name, ItemKind::Variable);
    for (const auto& [name, entity] : module_.entities) {
      offers_.add(name,
                  entity.is(dsl::syntax::Declaration::Kind::Option) ? ItemKind::Constant
                                                                    : ItemKind::Function,
                  meaning_of(entity));
    }
    for (const auto& [base, declared] : module_.ops)
      offers_.add(declared.op->space, ItemKind::Module);
    for (const dsl::BuiltinName& builtin : part_.language == Language::Rules
                                               ? std::span<const dsl::BuiltinName>(dsl::kBuiltins)
                                               : std::span<const dsl::BuiltinName>()) {
      if (builtin.form == dsl::BuiltinName::Form::Function)
        offers_.add(builtin.name, ItemKind::Function, {.builtin = &builtin});
    }
    if (part_.language == Language::Rules)
      offers_.add_words("chain tensor fake", ItemKind::Function);
    ops_of("aten");
    offers_.add_words("aten prims quantized_decomposed", ItemKind::Module);
    offers_.add_words(
        "None True False inf nan bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 "
        "float64 complex64 complex128 "
        "strided contiguous_format preserve_format channels_last channels_last_3d",
        ItemKind::Constant);
    offers_.add_words("and or not in is if else for return assert del", ItemKind::Keyword);
  }

 private:
  bool ops_of(std::string_view space) {
    std::vector<std::string_view> names = op_names(space);
    for (const auto& [base, declared] : module_.ops) {
      if (declared.op->space == space) names.push_back(base);
    }
    for (const std::string_view name : names) {
      std::vector<const Op*> ops =
          offers_.wants(name) ? ops_in(module_, {space, name}) : std::vector<const Op*>();
      if (!ops.empty()) offers_.add(name, ItemKind::Function, {.ops = {ops.front()}});
    }
    return !names.empty();
  }

  void arguments() {
    const std::optional<OpenCall> call = open_call(before_);
    if (!call || (before_.back().text != "," && before_.back().text != "(")) return;
    const Meaning callee = callee_in(module_, call->callee);
    // Those before it are given by position.
    const std::size_t first = call->position - std::min(call->position, call->keywords.size()) +
                              (callee.is_method || call->follows_dot ? 1 : 0);
    const auto offer = [&](std::size_t position, const std::string& name) {
      if (position >= first && std::ranges::count(call->keywords, name) == 0)
        offers_.add(name + '=', ItemKind::Field);
    };
    for (const Op* op : callee.ops) {
      for (std::size_t i = 0; i < op->parameters.size(); ++i) offer(i, op->parameters[i].name);
    }
    for (std::size_t i = 0;
         callee.declaration != nullptr && i < callee.declaration->parameters.size(); ++i)
      offer(i, callee.declaration->parameters[i].name.text);
  }

  /// The words of this declaration that stand where a variable could.
  std::set<std::string_view> variables() const {
    std::size_t first = std::max<std::size_t>(before_.size(), 1) - 1;
    while (first > 0 && !tokens_[first].starts_declaration) --first;
    std::set<std::string_view> names;
    for (std::size_t i = first + 2; i + 1 < tokens_.size() && !tokens_[i].starts_declaration; ++i) {
      const std::string_view next = tokens_[i + 1].text;
      const bool is_keyword = next == "=" &&
                              (tokens_[i - 1].text == "," || tokens_[i - 1].text == "(") &&
                              !tokens_[i].starts_line;
      if (i != before_.size() && tokens_[i].kind == Token::Kind::Word &&
          tokens_[i - 1].text != "." && next != "(" && next != "." && !is_keyword &&
          !(tokens_[i].starts_line && next == ":") && !dsl::is_reserved(tokens_[i].text) &&
          !dsl::constant_named(tokens_[i].text) && module_.find(tokens_[i].text) == nullptr)
        names.insert(tokens_[i].text);
    }
    return names;
  }

  const Part& part_;
  const dsl::Module& module_;
  const Tokens& tokens_;
  std::span<const Token> before_;
  Offers& offers_;
};

void offer_names(const dsl::Library& library, std::string_view key, std::string_view ahead,
                 Offers& offers) {
  if (key == "set" && ahead.ends_with('.')) {
    for (const dsl::Option& option : library.options) {
      if (ahead.ends_with(option.set + '.')) offers.add(option.name, ItemKind::Constant);
    }
  }
  for (const dsl::Rule& rule : library.rules) {
    if (key != "set") offers.add(rule.name, ItemKind::Function);
    if (key != "fires" && key != "misses" && !ahead.ends_with('.'))
      offers.add(rule.set, ItemKind::Module);
  }
}

void complete_setting(const Analysis& analysis, std::size_t line, std::string_view ahead,
                      Offers& offers) {
  if (ahead.empty()) {
    for (const std::string_view key : cases::setting_keys())
      offers.add(std::string(key) + ':', ItemKind::Keyword);
    for (const std::string_view flag : cases::setting_flags())
      offers.add(flag == cases::kRulesName ? "rules:" : flag, ItemKind::Keyword);
    return offers.add("graph", ItemKind::Keyword);
  }
  if (ahead.starts_with("--"))
    return offers.add_words("becomes unchanged error warning", ItemKind::Keyword);
  if (ahead.starts_with("load:")) return offers.add_files(analysis.document().path, true);
  const std::string_view key = ahead.substr(0, ahead.find(':'));
  if (key == "says" || key == "keep" || std::ranges::count(cases::setting_keys(), key) == 0) return;
  for (const dsl::Library* library : analysis.libraries_at(line)) {
    offer_names(*library, key, ahead, offers);
  }
  for (const auto describe_pass : kPasses) offers.add(describe_pass().name, ItemKind::Module);
}

void complete_import(const Analysis& analysis, Offers& offers) {
  offers.add_files(analysis.document().path, false);
  for (const ShippedFile& file : shipped_files()) {
    if (std::ranges::count(file.path, '/') == 1) offers.add(file.set, ItemKind::Module);
  }
}

}  // namespace

Json completions_at(Analysis& analysis, Position position) {
  const std::string_view line = analysis.text().line(position.line);
  const std::size_t end = analysis.text().column(position);
  std::size_t start = end;
  while (start > 0 && is_word_character(line[start - 1])) --start;
  Offers offers(line.substr(start, end - start), {analysis.text().position(position.line, start),
                                                  analysis.text().position(position.line, end)});

  const auto place = analysis.locate(position);
  if (!place || (analysis.document().language == Language::Cases && start == 0)) {
    if (analysis.document().language == Language::Cases)
      complete_setting(analysis, position.line, line.substr(0, start), offers);
    return std::move(offers).take();
  }
  const Part& part = *place->first;
  const auto offset =
      place->second - std::min(place->second, static_cast<std::uint32_t>(end - start));
  const std::string_view ahead =
      part.source->text({part.source->line_around({offset}).begin, offset});
  const Tokens tokens = scan(*part.source);
  const std::span<const Token> before = tokens_before(tokens, offset);
  const bool has_rules = part.language == Language::Rules;
  const bool is_in_text =
      !before.empty() &&
      before.back().span.end >= offset + (before.back().kind == Token::Kind::Comment ? 0 : 1);
  if (is_in_text && before.back().kind != Token::Kind::Sign) return std::move(offers).take();

  if (ahead.empty()) {
    offers.add_words(has_rules ? "rule pattern def option ops op import extern" : "graph symbol op",
                     ItemKind::Keyword);
  } else if (ahead == "@") {
    offers.add_words(has_rules ? "approx cheaper finite leaves_core limit lowering once phase"
                               : "functional recorded",
                     ItemKind::Keyword);
  } else if (ahead.starts_with("import ")) {
    complete_import(analysis, offers);
  } else if (ahead.ends_with('.')) {
    Completer(part, tokens, before, offers).after_dot();
  } else {
    if (has_rules && ahead.find_first_not_of(" \t") == std::string_view::npos)
      offers.add_words("match: where: rewrite: example: means:", ItemKind::Keyword);
    Completer(part, tokens, before, offers).in_expression();
  }
  return std::move(offers).take();
}

}  // namespace reknit::engine::lsp
