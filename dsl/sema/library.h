#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dsl/ir/rule.h"
#include "dsl/source/diagnostics.h"

namespace reknit::dsl {

struct Module;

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

/// Checked rules, with everything that they point to.
struct Library {
  Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  std::vector<RuleSet> sets;
  std::deque<Rule> rules;  // In order of priority.
  std::vector<Option> options;
  std::vector<const engine::Op*> declared_ops;
  std::deque<Definition> definitions;
  std::vector<Diagnostic> warnings;

  engine::Arena constants;
  std::vector<std::unique_ptr<Module>> modules;
};

/// Values for options as the command line spells them, by `set.option`.
using Settings = std::map<std::string, std::string, std::less<>>;

/// Reads a rule file, whose set is named by its stem. Throws Error if it cannot be read.
RuleFile read_rule_file(const std::string& path);

/// Parses and checks `files`. An import is sought beside the importing file and then among
/// `shipped`. Settings that name no option are ignored. Throws Error with all the mistakes that it
/// finds.
std::unique_ptr<Library> load_rules(std::span<const RuleFile> files,
                                    std::span<const RuleFile> shipped = {},
                                    const Settings& settings = {});

}  // namespace reknit::dsl
