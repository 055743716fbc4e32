#include "engine/passes/catalog.h"

#include <algorithm>

#include <fmt/core.h>

#include "dsl/check/setting.h"
#include "engine/support/spelling.h"
#include "rules/shipped.h"

namespace reknit::engine {
namespace {

using Names = std::vector<std::string>;

bool names(const Names& list, std::string_view name) { return std::ranges::count(list, name) != 0; }

/// Whether a set or a pass is on.
bool is_chosen(std::string_view name, bool by_default, const Options& options) {
  if (names(options.disable, name)) return false;
  return names(options.enable, name) ||
         (options.only.empty() ? by_default : names(options.only, name));
}

bool is_default_set(std::string_view set) {
  return std::ranges::any_of(
      shipped_files(), [&](const ShippedFile& file) { return file.set == set && file.by_default; });
}

/// The first sentence of a comment.
std::string headline(std::string_view comment) {
  const std::size_t stop = comment.find(". ");
  return std::string(comment.substr(0, stop == std::string_view::npos ? stop : stop + 1));
}

void require_known(std::string_view what, const std::string& name, const Names& known) {
  if (names(known, name)) return;
  const std::vector<std::string_view> candidates(known.begin(), known.end());
  const std::string hint = did_you_mean(name, candidates);
  throw Error(fmt::format("there is no {} `{}`{}", what, name,
                          hint.empty() ? "; `reknit list` shows them all" : hint));
}

}  // namespace

Catalog::Catalog(const Options& options) {
  load(options);
  check_names(options);
  choose(options);
}

void Catalog::load(const Options& options) {
  std::vector<dsl::RuleFile> files;
  files.reserve(options.rule_files.size() + options.rule_texts.size() + shipped_files().size());
  for (const std::filesystem::path& path : options.rule_files)
    files.push_back(dsl::read_rule_file(path));
  for (const auto& [name, text] : options.rule_texts)
    files.push_back({std::make_shared<dsl::Source>(name, text), name});
  for (const dsl::RuleFile& file : files) own_sources_.push_back(file.source);
  for (const ShippedFile& file : shipped_files()) {
    files.push_back({std::make_shared<dsl::Source>(std::string(file.path), std::string(file.text)),
                     std::string(file.set)});
  }
  const dsl::Settings settings(options.settings.begin(), options.settings.end());
  library_ = dsl::load_rules(files, std::span(files).subspan(own_sources_.size()), settings);

  for (const PassInfo& pass : all_passes()) {
    for (const auto& [name, description, default_value] : pass.options) {
      const auto setting = settings.find(fmt::format("{}.{}", pass.name, name));
      const Datum value = setting == settings.end()
                              ? default_value
                              : dsl::parse_setting(setting->first, setting->second, default_value,
                                                   library_->constants);
      library_->options.push_back(
          {std::string(pass.name), std::string(name), std::string(description), value});
    }
  }
}

void Catalog::check_names(const Options& options) const {
  Names known;
  for (const dsl::Option& option : library_->options)
    known.push_back(option.set + "." + option.name);
  for (const auto& setting : options.settings) require_known("option", setting.first, known);

  known.clear();
  for (const dsl::RuleSet& set : library_->sets) known.push_back(set.name);
  for (const PassInfo& pass : all_passes()) known.emplace_back(pass.name);
  for (const dsl::Rule& rule : library_->rules)
    known.insert(known.end(), {rule.name, rule.set + "." + rule.name});
  for (const Names* list : {&options.only, &options.enable, &options.disable}) {
    for (const std::string& name : *list) require_known("rule set, pass or rule", name, known);
  }
}

void Catalog::choose(const Options& options) {
  for (const dsl::Rule& rule : library_->rules) {
    const auto named_in = [&](const Names& list) {
      return !list.empty() && (names(list, rule.name) || names(list, rule.set + "." + rule.name));
    };
    const bool own = std::ranges::count(own_sources_, rule.place.source, &dsl::SourcePtr::get) != 0;
    const bool wanted = named_in(options.only) || named_in(options.enable) ||
                        is_chosen(rule.set, own || is_default_set(rule.set), options);
    if (wanted && !named_in(options.disable) && !(rule.approx && options.exact))
      chosen_rules_.push_back(&rule);
  }
  for (const PassInfo& pass : all_passes()) {
    if (is_chosen(pass.name, true, options)) chosen_passes_.push_back(&pass);
  }
}

bool Catalog::runs(std::string_view pass) const {
  return std::ranges::count(chosen_passes_, pass, &PassInfo::name) != 0;
}

const Datum& Catalog::setting(std::string_view name) const {
  // Passes come last, so a user's set of the same name cannot hide their options.
  const auto found = std::find_if(
      library_->options.rbegin(), library_->options.rend(),
      [&](const dsl::Option& option) { return option.set + "." + option.name == name; });
  assert(found != library_->options.rend());
  return found->value;
}

std::vector<Stage> Catalog::stages() const {
  std::vector<Stage> stages;
  for (const dsl::RuleSet& set : library_->sets) {
    Stage& stage =
        stages.emplace_back(Stage{.name = set.name, .description = headline(set.description)});
    for (const dsl::Rule& rule : library_->rules) {
      if (rule.set != set.name) continue;
      const bool enabled = std::ranges::count(chosen_rules_, &rule) != 0;
      stage.rules.push_back({rule.name, headline(rule.description), enabled});
      stage.enabled = stage.enabled || enabled;
    }
  }
  for (const PassInfo& pass : all_passes()) {
    stages.push_back({.name = std::string(pass.name),
                      .description = std::string(pass.description),
                      .enabled = runs(pass.name)});
  }
  for (const dsl::Option& option : library_->options) {
    const auto stage = std::ranges::find(stages, option.set, &Stage::name);
    if (stage == stages.end()) continue;
    stage->options.push_back({option.name, headline(option.description), to_string(option.value)});
  }
  return stages;
}

}  // namespace reknit::engine
