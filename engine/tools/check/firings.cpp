#include "engine/tools/check/firings.h"

#include <fmt/format.h>

#include "engine/graph/graph_builder.h"
#include "engine/rewrite/driver.h"

namespace reknit::engine::check {
namespace {

class Recorder final : public RewriteListener {
 public:
  Recorder(const RuleBook& book, Firings& firings) : book_(book), firings_(firings) {}

  /// Two sets may use one name, so a rule is known by where its name lies.
  void fired(std::string_view name, std::size_t /*count*/) override {
    for (const CompiledRule& compiled : book_.rules()) {
      if (compiled.rule().name.data() == name.data()) firings_.rules.push_back(&compiled.rule());
    }
  }

 private:
  const RuleBook& book_;
  Firings& firings_;
};

void wrap_outputs(Program& program, std::string_view op, const Datum& setting) {
  Graph& graph = program.graph;
  GraphBuilder builder(graph, program.types);
  std::vector<Datum> outputs;
  for (const Datum& output : graph.outputs(Graph::kMain)) {
    const Datum wrapped = output.is_tensor() ? builder.call(op, {output, setting}) : output;
    outputs.push_back(wrapped.is_bound() ? wrapped : output);
  }
  graph.set_outputs(Graph::kMain, outputs);
}

}  // namespace

std::string blame_failure(const Interpreter& interpreter) {
  if (interpreter.failure() == nullptr) return interpreter.cause();
  return fmt::format("`{}`, since {}", interpreter.failure()->place.text(), interpreter.cause());
}

bool would_fire(const CompiledRule& rule, Program& program, const Definitions& definitions,
                std::string* why_not) {
  const Graph& graph = program.graph;
  Rewriter rewriter(program, {.dry_run = true, .definitions = &definitions});
  RuleRunner runner(rewriter);
  std::string unmet = "the pattern does not match";
  std::string declined;
  const auto on_miss = [&](const Miss& miss) {
    if (miss.kind != Miss::Kind::Guard && miss.kind != Miss::Kind::Value) return;
    if (!miss.found.is_bound()) {
      unmet = "a condition has no value: " + blame_failure(runner.interpreter());
    } else if (miss.kind == Miss::Kind::Guard) {
      unmet = fmt::format("`{}` does not hold", miss.constraint->place.text());
    }
  };
  const auto on_decline = [&](const Decline& decline) {
    declined = describe(decline, graph);
    if (decline.reason == Decline::Reason::NoAnswer)
      declined += ": " + blame_failure(runner.interpreter());
  };
  const Matcher::MissObserver miss_observer(on_miss);
  const RuleRunner::DeclineObserver decline_observer(on_decline);
  if (why_not != nullptr) {
    runner.matcher().observe_misses(&miss_observer);
    runner.observe_declines(&decline_observer);
  }
  for (const BlockId block : graph.live_blocks()) {
    for (const NodeId node : graph.nodes(block)) {
      if (graph.is_call(node) && runner.fire(rule, node)) return true;
    }
  }
  if (why_not != nullptr) *why_not = declined.empty() ? unmet : declined;
  return false;
}

void copy_outputs(Program& program) {
  wrap_outputs(program, "aten.clone.default", Datum::of(MemoryFormat::Contiguous));
}

void hide_outputs(Program& program) { wrap_outputs(program, "aten.flip.default", Datum::list({})); }

Firings run_rules(const RuleBook& book, Program& program, const Definitions& definitions) {
  Firings firings;
  Rewriter rewriter(program,
                    {.fuel = 500 + (20 * program.graph.call_count()), .definitions = &definitions});
  Recorder recorder(book, firings);
  rewriter.add_listener(recorder);
  Driver(rewriter, book).run();
  firings.ended = rewriter.fuel() > 0;
  return firings;
}

}  // namespace reknit::engine::check
