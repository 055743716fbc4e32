#include "engine/tools/explain/explain.h"

#include <algorithm>

#include "engine/api/access.h"
#include "engine/cli/commands.h"
#include "engine/cli/files.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"

namespace reknit::cli {
namespace {

/// The rule that is named, or else those in the user's files.
std::vector<std::string> rules_in_question(const ExplainCommand& command,
                                           const engine::Pipeline& pipeline) {
  if (!command.rule.empty()) return {command.rule};
  std::vector<std::string> names;
  for (const dsl::Rule* rule : pipeline.catalog().chosen_rules()) {
    const std::filesystem::path file = rule->place.source->path();
    if (std::ranges::count(command.options.rule_files, file) != 0)
      names.push_back(rule->set + '.' + rule->name);
  }
  if (names.empty()) throw Error("`explain` needs --rule, --node or a file of rules; see --help");
  return names;
}

}  // namespace

ExitStatus run(const ExplainCommand& command) {
  const Optimizer optimizer = load_optimizer(command.options);
  const engine::Pipeline& pipeline = engine::Access::pipeline(optimizer);
  const Input input(command.input);
  const Progress progress(command.quiet, "rewriting");
  if (command.rule.empty() && !command.node.empty()) {
    Program program = input.load();
    input.print_result(explain_node(engine::Access::program(program), pipeline, command.node),
                       Style::Marked);
    return kDone;
  }
  std::string gap;
  for (const std::string& rule : rules_in_question(command, pipeline)) {
    Program program = input.load();  // Each answer takes a run of the pipeline.
    input.print_result(
        gap + explain_rule(engine::Access::program(program), pipeline, rule, command.node),
        Style::Marked);
    gap = "\n";
  }
  return kDone;
}

}  // namespace reknit::cli
