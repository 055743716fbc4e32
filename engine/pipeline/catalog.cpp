#include "engine/pipeline/catalog.h"

#include <fmt/format.h>

#include "dsl/sema/module.h"
#include "engine/pipeline/host_functions.h"
#include "engine/precompile/precompiled.h"
#include "engine/support/spelling.h"
#include "reknit/error.h"
#include "reknit/pass.h"
#include "rules/shipped.h"

namespace reknit::engine {
namespace {

/// A pass that an embedder has written.
class OwnPass final : public Pass {
 public:
  OwnPass(const PassContext& context, const reknit::Pass& pass) : context_(context), pass_(pass) {}

  void run() override {
    context_.rewriter.refresh();
    Editor editor(context_, pass_);
    pass_.run(editor);
  }

 private:
  PassContext context_;
  const reknit::Pass& pass_;
};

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

/// Whether a shipped file may hold something that runs or that `options` name.
bool is_needed(const ShippedFile& file, const Options& options) {
  const auto is_inside = [&](std::string_view name) {
    return name.substr(0, name.find('.')) == file.set ||
           file.text.find(fmt::format("rule {}:", name)) != std::string_view::npos;
  };
  return is_chosen(file.set, file.by_default, options) ||
         std::ranges::any_of(options.only, is_inside) ||
         std::ranges::any_of(options.enable, is_inside) ||
         std::ranges::any_of(options.disable, is_inside) ||
         std::ranges::any_of(options.settings,
                             [&](const auto& setting) { return is_inside(setting.first); });
}

std::string not_found(std::string_view what, const std::string& name, const Names& known) {
  const std::vector<std::string_view> candidates(known.begin(), known.end());
  const std::string hint = did_you_mean(name, candidates);
  return fmt::format("there is no {} `{}`{}", what, name,
                     hint.empty() ? "; `reknit list` shows them all" : hint);
}

std::vector<dsl::RuleFile> read_own_files(const Options& options) {
  std::vector<dsl::RuleFile> files;
  files.reserve(options.rule_files.size() + options.rule_texts.size());
  for (const std::filesystem::path& path : options.rule_files)
    files.push_back(dsl::read_rule_file(path, options.read_file));
  for (const auto& [name, text] : options.rule_texts)
    files.push_back({std::make_shared<dsl::Source>(name, text), name});
  return files;
}

}  // namespace

Catalog::Catalog(const Options& options, Extent extent, dsl::Host host)
    : Catalog(options, read_own_files(options), extent, std::move(host)) {}

Catalog::Catalog(Options options, std::vector<dsl::RuleFile> own_files, Extent extent,
                 dsl::Host host)
    : options_(std::move(options)), own_files_(std::move(own_files)), host_(std::move(host)) {
  for (const auto& [name, function] : options_.functions) {
    if (function) host_.functions.try_emplace(name, as_object(name, function));
  }
  for (const reknit::Pass& pass : options_.passes) {
    passes_.push_back({pass.name, pass.description, [&pass](const PassContext& context) {
                         return std::make_unique<OwnPass>(context, pass);
                       }});
  }
  for (const auto describe_pass : kPasses) passes_.push_back(describe_pass());
  load(options_.passes.empty() ? extent : Extent::Whole);
  for (const reknit::Pass& pass : options_.passes) {
    const bool is_taken = std::ranges::count(passes_, pass.name, &PassInfo::name) > 1 ||
                          std::ranges::count(library_->sets, pass.name, &dsl::RuleSet::name) != 0 ||
                          std::ranges::count(library_->rules, pass.name, &dsl::Rule::name) != 0;
    if (pass.name.empty() || is_taken || !pass.run)
      throw Error(fmt::format("the pass `{}` needs a function, and a name of its own", pass.name));
  }
  if (!unknown_name().empty()) {
    if (extent != Extent::Whole) load(Extent::Whole);  // The hint draws on every name.
    throw Error(unknown_name());
  }
  choose();
}

void Catalog::load(Extent extent) {
  is_whole_ = extent == Extent::Whole;
  const auto is_set = [&](const ShippedFile& file) {
    return std::ranges::any_of(options_.settings, [&](const auto& setting) {
      return setting.first.substr(0, setting.first.find('.')) == file.set;
    });
  };
  const bool from_text =
      extent != Extent::Precompiled || std::ranges::any_of(shipped_files(), is_set);
  std::vector<dsl::RuleFile> files = own_files_;
  const std::vector<dsl::RuleFile> shipped = dsl::rule_files_of(shipped_files());
  std::vector<std::size_t> needed;
  for (std::size_t i = 0; i < shipped.size(); ++i) {
    if (extent == Extent::Whole || is_needed(shipped_files()[i], options_)) needed.push_back(i);
  }
  for (const std::size_t file : from_text ? needed : std::span<std::size_t>())
    files.push_back(shipped[file]);
  const dsl::Settings settings(options_.settings.begin(), options_.settings.end());
  library_ = dsl::load_rules(files, shipped, settings, options_.read_file, host_);
  library_->diagnostics.throw_if_errors();
  precompiled_.clear();
  for (const std::size_t file : from_text ? std::span<std::size_t>() : needed)
    add_precompiled(file, shipped[file].source);
  for (const PassInfo& pass : passes_) {
    for (const auto& [name, description, default_value] : pass.options) {
      const auto setting = settings.find(fmt::format("{}.{}", pass.name, name));
      const Datum value = setting == settings.end()
                              ? default_value
                              : dsl::parse_setting(setting->first, setting->second, default_value,
                                                   library_->constants);
      pass_settings_[fmt::format("{}.{}", pass.name, name)] = value;
      library_->options.push_back(
          {std::string(pass.name), std::string(name), std::string(description), value});
    }
  }
}

void Catalog::add_precompiled(std::size_t file, const dsl::SourcePtr& source) {
  const std::string set(shipped_files()[file].set);
  library_->sources.push_back(source);
  for (const PrecompiledRule& rule : precompiled_rules()) {
    if (rule.file != file) continue;
    if (std::ranges::count(library_->sets, set, &dsl::RuleSet::name) == 0)
      library_->sets.push_back({set});
    library_->rules.push_back({.name = std::string(rule.name),
                               .set = set,
                               .description = std::string(rule.description),
                               .place = {source.get(), {rule.begin, rule.end}},
                               .decorators = rule.decorators,
                               .shipped = true});
    precompiled_[&library_->rules.back()] = rule.words;
  }
}

std::vector<CompiledRule> Catalog::compile(std::span<const dsl::Rule* const> rules) const {
  std::vector<CompiledRule> compiled;
  compiled.reserve(rules.size());
  for (const dsl::Rule* rule : rules) {
    const auto words = precompiled_.find(rule);
    compiled.push_back(words == precompiled_.end()
                           ? CompiledRule(*rule, CompiledRule::Purpose::Speed)
                           : CompiledRule(*rule, words->second));
  }
  return compiled;
}

std::string Catalog::unknown_name() const {
  Names known;
  for (const dsl::Option& option : library_->options)
    known.push_back(option.set + "." + option.name);
  for (const auto& setting : options_.settings) {
    if (!names(known, setting.first)) return not_found("option", setting.first, known);
  }

  known.clear();
  for (const dsl::RuleSet& set : library_->sets) known.push_back(set.name);
  for (const PassInfo& pass : passes_) known.emplace_back(pass.name);
  for (const dsl::Rule& rule : library_->rules)
    known.insert(known.end(), {rule.name, rule.set + "." + rule.name});
  for (const Names* list : {&options_.only, &options_.enable, &options_.disable}) {
    for (const std::string& name : *list) {
      if (!names(known, name)) return not_found("rule set, pass or rule", name, known);
    }
  }
  return "";
}

void Catalog::choose() {
  // In `only`, a name of the user's own hides a shipped one, so that new sets change no old run.
  Options for_shipped = options_;
  for (std::string& name : for_shipped.only) {
    const auto has_name = [&](const dsl::Rule& rule) {
      return !rule.shipped && (rule.name == name || rule.set == name);
    };
    if (std::ranges::any_of(library_->rules, has_name)) name.clear();
  }
  for (const dsl::Rule& rule : library_->rules) {
    const Options& options = rule.shipped ? for_shipped : options_;
    const auto named_in = [&](const Names& list) {
      return !list.empty() && (names(list, rule.name) || names(list, rule.set + "." + rule.name));
    };
    const bool wanted = named_in(options.only) || named_in(options.enable) ||
                        is_chosen(rule.set, !rule.shipped || is_default_set(rule.set), options);
    if (wanted && !named_in(options_.disable) && (rule.decorators.is_exact() || !options_.exact))
      chosen_rules_.push_back(&rule);
  }
  std::ranges::stable_sort(chosen_rules_, {},
                           [](const dsl::Rule* rule) { return rule->decorators.phase; });
  for (const PassInfo& pass : passes_) {
    if (is_chosen(pass.name, true, options_)) chosen_passes_.push_back(&pass);
  }
}

bool Catalog::runs(std::string_view pass) const {
  return std::ranges::count(chosen_passes_, pass, &PassInfo::name) != 0;
}

Catalog Catalog::with_settings(const dsl::Settings& settings) const {
  Options changed = options_;
  changed.settings = {settings.begin(), settings.end()};
  return {std::move(changed), own_files_, is_whole_ ? Extent::Whole : Extent::Needed, host_};
}

const dsl::Rule& Catalog::find(const Stage::Rule& described) const {
  for (const dsl::Rule& rule : library_->rules) {
    if (rule.name == described.name && rule.set == described.set &&
        rule.shipped == described.shipped)
      return rule;
  }
  throw Error(fmt::format("the rule `{}.{}` is not loaded; `enable` loads it", described.set,
                          described.name));
}

std::vector<const dsl::Rule*> Catalog::find(std::span<const Stage::Rule> described) const {
  std::vector<const dsl::Rule*> rules;
  rules.reserve(described.size());
  for (const Stage::Rule& rule : described) rules.push_back(&find(rule));
  return rules;
}

Stage::Rule Catalog::describe(const dsl::Rule& rule) const {
  return {rule.name,
          headline(rule.description),
          runs(rule),
          rule.set,
          rule.shipped,
          rule.place.source->locate(rule.place.span),
          rule.decorators.phase};
}

std::vector<Stage> Catalog::stages() const {
  std::vector<Stage> stages;
  for (const dsl::RuleSet& set : library_->sets) {
    Stage& stage =
        stages.emplace_back(Stage{.name = set.name, .description = headline(set.description)});
    for (const dsl::Rule& rule : library_->rules) {
      if (rule.set != set.name) continue;
      stage.enabled |= stage.rules.emplace_back(describe(rule)).enabled;
    }
  }
  for (const PassInfo& pass : passes_) {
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
