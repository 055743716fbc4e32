#include "engine/tools/lsp/analysis.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "dsl/syntax/parser.h"
#include "engine/ops/op_table.h"
#include "engine/support/mapped_file.h"
#include "rules/shipped.h"

namespace reknit::engine::lsp {

namespace {

const std::vector<dsl::RuleFile>& shipped_sources() {
  static const std::vector<dsl::RuleFile> kFiles = dsl::rule_files_of(shipped_files());
  return kFiles;
}

std::string normal(const std::filesystem::path& path) { return path.lexically_normal(); }

Embedding::Origins lines_from(std::size_t first, std::size_t last) {
  Embedding::Origins origins(last - first);
  for (cases::Case::RuleLine& origin : origins) origin.line = first++;
  return origins;
}

/// What `name` is in `only:` or `set:`, where `set` stands before it if that is not empty.
Meaning setting_named(const dsl::Library& library, std::string_view set, std::string_view name,
                      bool is_option) {
  for (const std::unique_ptr<dsl::Module>& module : library.modules) {
    const dsl::Source& source = *module->file.source;
    if (!set.empty() && module->set != set) continue;
    for (const dsl::syntax::Declaration& declaration : module->file.declarations) {
      const auto wanted =
          is_option ? dsl::syntax::Declaration::Kind::Option : dsl::syntax::Declaration::Kind::Rule;
      if (declaration.kind == wanted && declaration.name.text == name) {
        return {is_option ? Meaning::Role::Option : Meaning::Role::Rule,
                {&source, declaration.name.span},
                &declaration,
                &source};
      }
    }
    if (set.empty() && module->set == name) return {Meaning::Role::Namespace, {&source}};
  }
  return {};
}

}  // namespace

const dsl::Library& shipped_library() {
  static const std::unique_ptr<dsl::Library> kLibrary =
      dsl::load_rules(shipped_sources(), shipped_sources());
  return *kLibrary;
}

FileReader reader_of(OpenTexts texts) {
  return
      [open = std::move(texts)](const std::filesystem::path& path) -> std::optional<std::string> {
        if (const auto text = open.find(normal(path)); text != open.end())
          return text->second->bytes();
        std::error_code ignored;
        if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
        try {
          return std::string(MappedFile(path).text());
        } catch (const Error&) {
          return std::nullopt;
        }
      };
}

Analysis::Analysis(Document document, const OpenTexts& texts, SoundRules* sound)
    : document_(std::move(document)),
      sound_(document_.language == Language::Rules ? sound : nullptr),
      reader_(reader_of(texts)),
      source_(std::make_shared<dsl::Source>(document_.path, text().bytes())) {
  switch (document_.language) {
    case Language::Rules: add_rules(source_, {}, {}); break;
    case Language::Graph: add_graph(source_, {}, false); break;
    case Language::Cases: add_cases();
  }
}

std::optional<std::string> Analysis::read(const std::filesystem::path& path) {
  sought_.insert(normal(path));
  return reader_(path);
}

const Part& Analysis::add_rules(dsl::SourcePtr source, Embedding::Origins origins,
                                std::span<const std::filesystem::path> loaded) {
  std::vector<dsl::RuleFile> files = {{source, std::filesystem::path(source->path()).stem()}};
  for (const std::filesystem::path& path : loaded) {
    if (std::optional<std::string> bytes = read(path)) {
      files.push_back(
          {std::make_shared<dsl::Source>(normal(path), std::move(*bytes)), path.stem()});
    }
  }
  std::unique_ptr<dsl::Library> library = dsl::load_rules(
      files, shipped_sources(), {}, [&](const std::filesystem::path& path) { return read(path); },
      {}, sound_ != nullptr ? sound_->filter() : nullptr);
  const dsl::Module* module = library->modules.front().get();
  Embedding embedding(*source, document_.text, std::move(origins));
  return parts_.emplace_back(
      Part{Language::Rules, std::move(source), std::move(embedding), std::move(library), module});
}

void Analysis::add_graph(dsl::SourcePtr source, Embedding::Origins origins, bool may_be_wrong) {
  auto library = std::make_unique<dsl::Library>();
  dsl::Module& module = *library->modules.emplace_back(std::make_unique<dsl::Module>());
  dsl::Diagnostics ignored;  // Reading the graph finds these and more.
  module.file = dsl::parse(source, ignored);
  for (const dsl::syntax::Declaration& declaration : module.file.declarations) {
    if (declaration.kind != dsl::syntax::Declaration::Kind::Op) continue;
    try {
      const std::shared_ptr<const Op> op = declare_op(declaration.value.text);
      library->custom_ops.add(op);
      const Op& known = library->custom_ops.of(op->target);
      module.ops.emplace(known.base,
                         dsl::DeclaredOp{&known, {source.get(), declaration.value.span}});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): as above.
    }
  }
  Embedding embedding(*source, document_.text, std::move(origins));
  parts_.push_back({Language::Graph, std::move(source), std::move(embedding), std::move(library),
                    &module, may_be_wrong});
}

void Analysis::add_cases() {
  using Kind = cases::Ending::Kind;
  case_file_ = cases::parse_cases(source_, case_mistakes_);
  const auto text_of = [](std::string_view name, const std::string& text) {
    return std::make_shared<dsl::Source>(std::string(name), text);
  };
  const auto add_own_rules = [&](const cases::Case& item) {
    const std::vector<RuleText>& texts = item.options.rule_texts;
    // Rules that are in none of the file's lines must be found at no position.
    const Embedding::Origins origins =
        item.rule_lines.empty() ? Embedding::Origins{{text().line_count()}} : item.rule_lines;
    return &add_rules(text_of(cases::kRulesName, texts.empty() ? "" : texts.front().text), origins,
                      item.options.rule_files);
  };
  const cases::Case& defaults = case_file_.defaults;
  rules_of_cases_.push_back(add_own_rules(defaults));
  for (const cases::Case& item : case_file_.cases) {
    const bool may_be_wrong = item.ending.kind == Kind::Error || item.ending.kind == Kind::Warning;
    const bool has_own = item.rule_lines.size() != defaults.rule_lines.size() ||
                         item.options.rule_files != defaults.options.rule_files;
    rules_of_cases_.push_back(has_own ? add_own_rules(item) : rules_of_cases_.front());
    if (has_own) parts_.back().may_be_wrong = may_be_wrong;
    if (!item.graph.empty()) {
      add_graph(text_of(cases::kGraphName, item.graph),
                lines_from(item.graph_line, item.ending_line), may_be_wrong);
    }
    if (item.ending.kind == Kind::Becomes && !item.ending.text.empty()) {
      add_graph(text_of(cases::kGraphName, item.ending.text),
                lines_from(item.ending_line + 1, item.end_line), true);
    }
  }
}

std::optional<std::pair<const Part*, std::uint32_t>> Analysis::locate(Position position) const {
  for (const Part& part : parts_) {
    if (const std::optional<std::uint32_t> offset = part.embedding.offset(position))
      return {{&part, *offset}};
  }
  return std::nullopt;
}

std::vector<const dsl::Library*> Analysis::libraries_at(std::size_t line) const {
  const auto later = std::ranges::upper_bound(case_file_.cases, line, {}, &cases::Case::first_line);
  return {
      rules_of_cases_[static_cast<std::size_t>(later - case_file_.cases.begin())]->library.get(),
      &shipped_library()};
}

Site Analysis::site_of(const dsl::Place& place) {
  const dsl::Source& source = *place.source;
  const auto own =
      std::ranges::find(parts_, &source, [](const Part& part) { return part.source.get(); });
  if (own != parts_.end()) return {document_.path, nullptr, own->embedding.range(place.span)};
  auto known = other_files_.find(&source);
  if (known == other_files_.end()) {
    known = other_files_.emplace(&source, Embedding(source, std::make_shared<Text>(source.text())))
                .first;
  }
  const bool is_shipped = std::ranges::any_of(
      shipped_sources(), [&](const dsl::RuleFile& file) { return file.source.get() == &source; });
  return {normal(source.path()), is_shipped ? &source : nullptr, known->second.range(place.span)};
}

void Analysis::find_names_in_settings(std::size_t line) {
  const dsl::Source source("", std::string(text().line(line)));
  const Tokens tokens = scan(source);
  if (tokens.size() < 3 || tokens[1].text != ":" ||
      std::ranges::count(cases::setting_keys(), tokens[0].text) == 0)
    return;
  const std::string_view key = tokens[0].text;
  const auto range_of = [&](dsl::Span span) {
    return Range{text().position(line, span.begin), text().position(line, span.end)};
  };
  if (key == "load") {
    const dsl::Span span{tokens[2].span.begin, tokens.back().span.end};
    const std::string path =
        normal(std::filesystem::path(document_.path).parent_path() / source.text(span));
    return occurrences_.push_back({range_of(span),
                                   path,
                                   {Meaning::Role::Import},
                                   reader_(path) ? std::optional(Site{path}) : std::nullopt});
  }
  for (std::size_t i = 2; key != "says" && key != "keep" && i < tokens.size() &&
                          tokens[i].text != "because" && tokens[i].text != "=";
       ++i) {
    const bool is_qualified = tokens[i - 1].text == ".";
    for (const dsl::Library* library : tokens[i].kind == Token::Kind::Word
                                           ? libraries_at(line)
                                           : std::vector<const dsl::Library*>()) {
      const Meaning meaning = setting_named(*library, is_qualified ? tokens[i - 2].text : "",
                                            tokens[i].text, is_qualified && key == "set");
      if (meaning.role == Meaning::Role::Unknown) continue;
      occurrences_.push_back({range_of(tokens[i].span), std::string(tokens[i].text), meaning,
                              site_of(meaning.definition)});
      break;
    }
  }
}

const std::vector<Occurrence>& Analysis::occurrences() {
  if (std::exchange(has_occurrences_, true)) return occurrences_;
  for (const Part& part : parts_) {
    for (auto& [span, meaning] : mentions_in(*part.module, part.library->references)) {
      std::optional<Site> definition = meaning.definition.source == nullptr
                                           ? std::nullopt
                                           : std::optional(site_of(meaning.definition));
      occurrences_.push_back({part.embedding.range(span), std::string(part.source->text(span)),
                              std::move(meaning), std::move(definition), &part});
    }
  }
  for (std::size_t line = 0; line < case_file_.lines.size(); ++line) find_names_in_settings(line);
  // The rules above the first case are a part of each that has more.
  std::ranges::stable_sort(occurrences_, {}, &Occurrence::range);
  occurrences_.erase(std::ranges::unique(occurrences_, {}, &Occurrence::range).begin(),
                     occurrences_.end());
  return occurrences_;
}

const Occurrence* Analysis::occurrence_at(Position position) {
  const auto found = std::ranges::lower_bound(
      occurrences(), position, {}, [](const Occurrence& each) { return each.range.end; });
  return found != occurrences_.end() && found->range.start <= position ? &*found : nullptr;
}

}  // namespace reknit::engine::lsp
