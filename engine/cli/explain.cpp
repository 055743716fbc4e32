
#include "engine/cli/commands.h"
#include "engine/cli/files.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"

namespace reknit::cli {
namespace {

/// The rule that is named, or else those in the user's files.
std::vector<std::string> rules_in_question(const ExplainCommand& command,
                                           const Optimizer& optimizer) {
  if (!command.rule.empty()) return {command.rule};
  std::vector<std::string> names;
  for (const Stage::Rule& rule : optimizer.rules()) {
    if (rule.enabled && !rule.shipped) names.push_back(rule.set + '.' + rule.name);
  }
  if (names.empty()) throw Error("`explain` needs --rule, --node or a file of rules; see --help");
  return names;
}

}  // namespace

ExitStatus run(const ExplainCommand& command) {
  const Optimizer optimizer = load_optimizer(command.options);
  const Input input(command.input);
  const Progress progress(command.quiet, "rewriting");
  Program program = input.load();
  if (command.rule.empty() && !command.node.empty()) {
    input.print_result(optimizer.explain_node(program, command.node).text, Style::Marked);
    return kDone;
  }
  std::string gap;
  for (const Explanation& explanation :
       optimizer.explain_rules(program, rules_in_question(command, optimizer), command.node)) {
    input.print_result(gap + explanation.text, Style::Marked);
    gap = "\n";
  }
  return kDone;
}

}  // namespace reknit::cli
