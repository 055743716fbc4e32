#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dsl/check/library.h"
#include "engine/passes/pass.h"

namespace reknit::engine {

/// All the rules and passes that there are, with their options, and those that a user chose.
class Catalog {
 public:
  /// Throws Error for mistakes in rules, and for names and settings that mean nothing.
  explicit Catalog(const Options& options);

  const dsl::Library& library() const { return *library_; }
  /// Earliest first.
  const std::vector<const dsl::Rule*>& chosen_rules() const { return chosen_rules_; }
  const std::vector<const PassInfo*>& chosen_passes() const { return chosen_passes_; }
  bool runs(std::string_view pass) const;
  /// The value of a pass's option, by `pass.option`.
  const Datum& setting(std::string_view name) const;

  std::vector<Stage> stages() const;

 private:
  void load(const Options& options);
  void check_names(const Options& options) const;
  void choose(const Options& options);

  std::unique_ptr<dsl::Library> library_;
  std::vector<dsl::SourcePtr> own_sources_;  // The user's, as opposed to the shipped ones.
  std::vector<const dsl::Rule*> chosen_rules_;
  std::vector<const PassInfo*> chosen_passes_;
};

}  // namespace reknit::engine
