#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "dsl/sema/library.h"
#include "engine/match/compiled_rule.h"
#include "engine/passes/pass.h"

namespace reknit::engine {

/// All the rules and passes that there are, with their options, and those that a user chose.
class Catalog {
 public:
  /// Which of the shipped files to load.
  enum class Extent : std::uint8_t {
    Whole,
    Needed,
    /// As the build has compiled them, unless an option of theirs is set. Their rules then have
    /// neither pattern nor rewrite, and can only be run.
    Precompiled,
  };

  /// Throws Error for mistakes in rules, and for names and settings that mean nothing.
  explicit Catalog(const Options& options, Extent extent = Extent::Whole, dsl::Host host = {});

  const dsl::Library& library() const { return *library_; }
  /// By phase, and then earliest first.
  const std::vector<const dsl::Rule*>& chosen_rules() const { return chosen_rules_; }
  const std::vector<const PassInfo*>& chosen_passes() const { return chosen_passes_; }
  bool runs(const dsl::Rule& rule) const { return std::ranges::count(chosen_rules_, &rule) != 0; }
  bool runs(std::string_view pass) const;
  const PassSettings& pass_settings() const { return pass_settings_; }

  /// Some of the chosen rules.
  std::vector<CompiledRule> compile(std::span<const dsl::Rule* const> rules) const;
  bool is_precompiled() const { return !precompiled_.empty(); }

  /// The same choice, from the same text.
  Catalog reloaded(Extent extent) const { return {options_, own_files_, extent, host_}; }
  Catalog whole() const { return reloaded(Extent::Whole); }
  /// The same with other settings.
  Catalog with_settings(const dsl::Settings& settings) const;
  std::vector<Stage> stages() const;
  Stage::Rule describe(const dsl::Rule& rule) const;
  /// The inverse. Throws Error if the rule is not loaded.
  const dsl::Rule& find(const Stage::Rule& described) const;
  std::vector<const dsl::Rule*> find(std::span<const Stage::Rule> described) const;
  const dsl::Host& host() const { return host_; }
  const Options& options() const { return options_; }

 private:
  Catalog(Options options, std::vector<dsl::RuleFile> own_files, Extent extent, dsl::Host host);

  void load(Extent extent);
  void add_precompiled(std::size_t file, const dsl::SourcePtr& source);
  /// The message for the first name in the options that means nothing; empty if all are known.
  std::string unknown_name() const;
  void choose();

  Options options_;
  std::vector<dsl::RuleFile> own_files_;  // The user's, as opposed to the shipped ones.
  dsl::Host host_;
  std::unique_ptr<dsl::Library> library_;
  std::unordered_map<const dsl::Rule*, std::span<const Image::Word>> precompiled_;
  std::vector<PassInfo> passes_;
  std::vector<const dsl::Rule*> chosen_rules_;
  std::vector<const PassInfo*> chosen_passes_;
  PassSettings pass_settings_;
  bool is_whole_ = false;
};

}  // namespace reknit::engine
