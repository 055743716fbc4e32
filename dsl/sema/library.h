#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dsl/ir/rule.h"
#include "dsl/sema/custom_ops.h"
#include "dsl/sema/module.h"
#include "dsl/source/diagnostics.h"
#include "reknit/options.h"

namespace reknit::dsl {

/// A file's text, and the set that its rules and options belong to.
struct RuleFile {
  SourcePtr source;
  std::string set;
};

struct Option {
  std::string set;
  std::string name;
  std::string description;
  engine::Datum value;
};

struct RuleSet {
  std::string name;
  std::string description;
};

/// Checked rules, with everything that they point to. They may run only if there is no error.
struct Library {
  std::vector<RuleSet> sets;
  std::deque<Rule> rules;  // In order of priority.
  std::vector<Option> options;
  Host host;
  CustomOps custom_ops;
  std::deque<Definition> definitions;
  Diagnostics diagnostics;
  References references;  // In the files that are not shipped.

  engine::Arena constants;
  std::vector<std::unique_ptr<Module>> modules;
  std::vector<SourcePtr> sources;  // Of the rules that come from no module.
};

/// Values for options as the command line spells them, by `set.option`.
using Settings = std::map<std::string, std::string, std::less<>>;

/// Reads a rule file, whose set is named by its stem. Throws Error if it cannot be read.
RuleFile read_rule_file(const std::string& path, const FileReader& reader = {});

/// Files that a program has embedded: each has a `path`, a `set` and a `text`.
template <class Embedded>
std::vector<RuleFile> rule_files_of(std::span<const Embedded> embedded) {
  std::vector<RuleFile> files;
  files.reserve(embedded.size());
  for (const Embedded& file : embedded) {
    files.push_back({std::make_shared<Source>(std::string(file.path), std::string(file.text)),
                     std::string(file.set)});
  }
  return files;
}

/// Whether a rule may be left out, unchecked. All that its file declares and imports is known by
/// then.
using RuleFilter = std::function<bool(const Library& library, const Module& module,
                                      const syntax::Declaration& rule)>;

/// Parses and checks `files`. An import is sought beside the importing file and then among
/// `shipped`. Settings that name no option are ignored. Mistakes in the text are left in the
/// library's diagnostics.
std::unique_ptr<Library> load_rules(std::span<const RuleFile> files,
                                    std::span<const RuleFile> shipped = {},
                                    const Settings& settings = {}, const FileReader& reader = {},
                                    Host host = {}, const RuleFilter& skips = {});

}  // namespace reknit::dsl
