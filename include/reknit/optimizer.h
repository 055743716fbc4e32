#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reknit/options.h"
#include "reknit/program.h"
#include "reknit/report.h"
#include "reknit/tools.h"

namespace reknit {

namespace engine {
class Pipeline;
}  // namespace engine

/// Rules and passes, loaded once for any number of programs. Several threads may share one.
class Optimizer {
 public:
  /// Throws Error with all the mistakes in the rules, or for a name or a setting that means
  /// nothing.
  explicit Optimizer(const Options& options = {});

  /// Rewrites the program until nothing more fires. If it throws Error, as it does when rules loop,
  /// the program is left valid but partly rewritten.
  Report run(Program& program) const;
  Report run(Program& program, const Listener& listener) const;

  /// Takes the constant part out of a program, for weights that will change. The part has no
  /// inputs, and `program` now takes its results ahead of the inputs that it had. Nothing is
  /// computed, and of the options only `keep`, the settings of `fold` and the ops that rules
  /// declare matter.
  Program split_const(Program& program) const;

  /// Every set and pass that could be chosen, in the order in which they run.
  std::vector<Stage> stages() const;
  /// What is suspicious in the rules, each with its place.
  std::vector<std::string> warnings() const;
  /// The same as data.
  std::vector<Diagnostic> diagnostics() const;
  /// One's own rules, and those of the shipped sets that run or that the options name, earliest
  /// first.
  std::vector<Stage::Rule> rules() const;
  /// The files of one's own that were read, imports included.
  std::vector<std::filesystem::path> files() const;

  // The tools. A rule is one of `rules()`, and a node is named as `Program::text` names its result.

  /// Where the rules match in the program as it is. The gate is not asked, and nothing is
  /// rewritten.
  std::vector<Match> match(Program& program, const std::vector<Stage::Rule>& rules) const;
  /// A small regression case, without its ending, for each distinct match.
  std::vector<std::string> cut_cases(Program& program, const std::vector<Stage::Rule>& rules) const;
  /// Runs on the program, and says whether the rule of this name fires, at `node` if that is given.
  Explanation explain_rule(Program& program, const std::string& rule,
                           const std::string& node = "") const;
  /// The same for several rules, from one run.
  std::vector<Explanation> explain_rules(Program& program, const std::vector<std::string>& rules,
                                         const std::string& node = "") const;
  /// Runs on the program, and says what becomes of a node, and why it is not folded.
  Explanation explain_node(Program& program, const std::string& node) const;
  /// Runs on the program, and gives an HTML page that shows it before and after. It needs Graphviz.
  std::string draw_run(Program& program) const;
  /// Searches for a graph on which the rule changes a value.
  Verdict check(const Stage::Rule& rule, const Bounds& bounds = {}) const;
  /// Checks the rules and proves them, on all cores. Throws Error if z3 cannot be run.
  std::vector<Proof> prove(const std::vector<Stage::Rule>& rules, const ProofBounds& bounds = {},
                           const ProofListener& listener = {}) const;

 private:
  std::shared_ptr<const engine::Pipeline> pipeline_;
};

}  // namespace reknit
