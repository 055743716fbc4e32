#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "reknit/options.h"
#include "reknit/program.h"

namespace reknit {

namespace engine {
class Pipeline;
}  // namespace engine

/// What one run did.
struct Report {
  std::size_t nodes_before = 0;
  std::size_t nodes_after = 0;
  /// How often each rule and pass fired; those that did not are absent.
  std::map<std::string, std::size_t> fired;
  /// How many fewer bytes a call moves through ops that only copy. Dynamic sizes count as in the
  /// example inputs.
  std::int64_t copied_bytes_saved = 0;
  /// What was left undone and why, a sentence each.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// A rule set or a pass, as `reknit list` shows it.
struct Stage {
  struct Rule {
    std::string name;
    std::string description;
    bool enabled = false;
  };
  struct Option {
    std::string name;
    std::string description;
    std::string value;
  };

  std::string name;
  std::string description;
  bool enabled = false;     // For a set: whether any of its rules is.
  std::vector<Rule> rules;  // None in a pass.
  std::vector<Option> options;
};

/// Rules and passes, loaded once for any number of programs. Several threads may share one.
class Optimizer {
 public:
  /// Throws Error with all the mistakes in the rules, or for a name or a setting that means
  /// nothing.
  explicit Optimizer(const Options& options = {});

  /// Rewrites the program until nothing more fires. If it throws Error, as it does when rules loop,
  /// the program is left valid but partly rewritten.
  Report run(Program& program) const;

  /// Takes the constant part out of a program, for weights that will change. The part has no
  /// inputs, and `program` now takes its results ahead of the inputs that it had. Nothing is
  /// computed, and of the options only `keep`, the settings of `fold` and the ops that rules
  /// declare matter.
  Program split_const(Program& program) const;

  /// Every set and pass that could be chosen, in the order in which they run.
  std::vector<Stage> stages() const;
  /// What is suspicious in the rules, each with its place.
  std::vector<std::string> warnings() const;

 private:
  friend struct engine::Access;

  std::shared_ptr<const engine::Pipeline> pipeline_;
};

}  // namespace reknit
