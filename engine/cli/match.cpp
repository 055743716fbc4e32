#include <algorithm>

#include "engine/api/access.h"
#include "engine/cli/commands.h"
#include "engine/cli/files.h"
#include "engine/cli/terminal.h"
#include "engine/tools/explain/matches.h"

namespace reknit::cli {

ExitStatus run(const MatchCommand& command) {
  const Options& options = command.options;
  const Optimizer optimizer = load_optimizer(options);
  const engine::Pipeline& pipeline = engine::Access::pipeline(optimizer);
  // Whoever brings rules, and chooses no others, asks about those alone.
  const bool only_own =
      !options.rule_files.empty() && options.only.empty() && options.enable.empty();
  std::vector<const engine::CompiledRule*> rules;
  for (const engine::CompiledRule& rule : pipeline.book().rules()) {
    const std::filesystem::path file = rule.rule->place.source->path();
    if (!only_own || std::ranges::count(options.rule_files, file) != 0) rules.push_back(&rule);
  }
  const Input input(command.input);
  Program program = input.load();
  input.print_result(list_matches(engine::Access::program(program), pipeline, rules));
  return kDone;
}

}  // namespace reknit::cli
