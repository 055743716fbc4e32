
#include "engine/cli/commands.h"
#include "engine/cli/files.h"
#include "engine/cli/terminal.h"

namespace reknit::cli {

ExitStatus run(const MatchCommand& command) {
  const Options& options = command.options;
  const Optimizer optimizer = load_optimizer(options);
  // Whoever brings rules, and chooses no others, asks about those alone.
  const bool only_own =
      !options.rule_files.empty() && options.only.empty() && options.enable.empty();
  std::vector<Stage::Rule> rules = optimizer.rules();
  std::erase_if(
      rules, [&](const Stage::Rule& rule) { return !rule.enabled || (only_own && rule.shipped); });
  if (!command.cases.empty())
    add_cases(command.cases, {});  // A bad file is then found before the work.
  const Input input(command.input);
  Program program = input.load();
  input.print_result(to_string(optimizer.match(program, rules)));
  if (!command.cases.empty()) save_cases(command.cases, optimizer.cut_cases(program, rules));
  return kDone;
}

}  // namespace reknit::cli
