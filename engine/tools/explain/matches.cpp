#include "engine/tools/explain/matches.h"

#include <fmt/core.h>

#include "engine/tools/explain/survey.h"
#include "engine/tools/explain/trace.h"

namespace reknit::engine {
namespace {

std::string bindings_of(const dsl::Rule& rule, Arguments slots, Wording& wording) {
  std::string text;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const std::string& name = rule.variables[slot].name;
    if (!name.empty() && slots[slot].is_bound())
      text += fmt::format("    {} = {}\n", name, wording.spell_with_type(slots[slot]));
  }
  return text;
}

}  // namespace

std::string list_matches(Program& program, const Pipeline& pipeline,
                         std::span<const CompiledRule* const> rules) {
  Tracer tracer(program, pipeline);
  Wording wording(program, tracer.printer());
  Rewriter rewriter(program, dry_run_options(pipeline));
  RuleRunner runner(rewriter);
  std::string text;
  std::size_t count = 0;
  for (const CompiledRule* rule : rules) {
    for (const NodeId anchor : anchors_in(program.graph, *rule)) {
      runner.match(*rule, anchor, [&] {
        text += fmt::format("{} at {}\n{}", rule->rule->name, wording.statement(anchor),
                            bindings_of(*rule->rule, runner.matcher().slots(), wording));
        ++count;
        return false;
      });
    }
  }
  if (count == 0) {
    return "No match in the program as it is. Other rules may prepare one: `reknit explain` runs "
           "them too.\n";
  }
  return fmt::format("{}{} match{}\n", text, count, count == 1 ? "" : "es");
}

}  // namespace reknit::engine
