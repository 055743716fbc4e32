#include "engine/tools/explain/explain.h"
#include "engine/tools/explain/survey.h"
#include "engine/tools/explain/trace.h"

namespace reknit::engine {

std::vector<Match> list_matches(Program& program, const Pipeline& pipeline,
                                std::span<const dsl::Rule* const> rules, HostKernels kernels) {
  Tracer tracer(program, pipeline, kernels);
  Wording wording(program, tracer.printer());
  Rewriter rewriter(program, dry_run_options(pipeline, kernels));
  RuleRunner runner(rewriter);
  std::vector<Match> matches;
  for (const dsl::Rule* rule : rules) {
    const CompiledRule compiled(*rule);
    for (const NodeId anchor : anchors_in(program.graph, compiled)) {
      runner.match(compiled, anchor, [&] {
        Match match{rule->name, {program, anchor.index()}, wording.statement(anchor)};
        const Arguments slots = runner.matcher().slots();
        for (std::size_t slot = 0; slot < slots.size(); ++slot) {
          const std::string& name = rule->variables[slot].name;
          if (!name.empty() && slots[slot].is_bound())
            match.bindings.push_back({name, wording.spell_with_type(slots[slot])});
        }
        matches.push_back(std::move(match));
        return false;
      });
    }
  }
  return matches;
}

}  // namespace reknit::engine
