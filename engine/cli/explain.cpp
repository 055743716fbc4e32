#include "engine/explain/explain.h"

#include "engine/api/access.h"
#include "engine/cli/commands.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"

namespace reknit::cli {

ExitStatus run(const ExplainCommand& command) {
  if (command.rule.empty() && command.node.empty())
    throw Error("`explain` needs --rule, --node or both; see --help");
  const Optimizer optimizer = load_optimizer(command.options);
  const engine::Pipeline& pipeline = engine::Access::pipeline(optimizer);
  const Progress progress(command.quiet, "rewriting");
  Program loaded = Program::load(command.input);
  engine::Program& program = engine::Access::program(loaded);
  print(command.rule.empty() ? explain_node(program, pipeline, command.node)
                             : explain_rule(program, pipeline, command.rule, command.node),
        Style::Marked);
  return kDone;
}

}  // namespace reknit::cli
