#include "engine/pipeline/pipeline.h"

#include <algorithm>

#include <boost/container/flat_map.hpp>

#include "engine/graph/verifier.h"
#include "engine/ops/effects.h"
#include "engine/passes/fold/calculator.h"
#include "engine/passes/fold/plan.h"
#include "engine/rewrite/driver.h"

namespace reknit::engine {
namespace {

/// Keeps the counts of a report.
class Scorekeeper final : public RewriteListener {
 public:
  Scorekeeper(const Graph& graph, Report& report) : graph_(graph), report_(report) {}

  void placed(NodeId node) override { report_.copied_bytes_saved -= copied_bytes(node); }
  void erasing(NodeId node) override { report_.copied_bytes_saved += copied_bytes(node); }
  void fired(std::string_view name, std::size_t count) override {
    std::size_t*& total = totals_[name.data()];
    if (total == nullptr) total = &report_.fired[std::string(name)];
    *total += count;
  }

 private:
  std::int64_t copied_bytes(NodeId node) const {
    if (!graph_.is_call(node) || !proved(copies(graph_.op(node), graph_.arguments(node)))) return 0;
    std::int64_t bytes = 0;
    for (const Datum& result : graph_.results(node))
      bytes += hint(result.type().bytes()).value_or(0);
    return bytes;
  }

  const Graph& graph_;
  Report& report_;
  // By address, which spares comparing names.
  boost::container::flat_map<const char*, std::size_t*> totals_;
};

/// The keys that a rewrite spells out. What an earlier run has tagged with them is closed too.
void gather_keys(const dsl::Expr& expr, const std::string& set, LoweringKeys& keys) {
  for (const dsl::Expr& operand : expr.operands) gather_keys(operand, set, keys);
  if (expr.kind == dsl::Expr::Kind::Tag && expr.operands[1].constant.is(Datum::Kind::String))
    keys.try_emplace(std::string(expr.operands[1].constant.text()), set);
}

/// Runs the rules and then each pass, until all have seen the graph as it is.
void run_to_fixed_point(Rewriter& rewriter, Driver& driver,
                        std::span<const std::unique_ptr<Pass>> passes) {
  constexpr int kMostRounds = 1000;
  driver.run();
  std::size_t fewest_calls = rewriter.graph().call_count();
  std::uint64_t rules_saw = rewriter.revision();
  std::vector<std::optional<std::uint64_t>> pass_saw(passes.size());
  const auto is_current = [&](std::optional<std::uint64_t> seen) {
    return seen == rewriter.revision();
  };
  for (int round = 0; rewriter.fuel() > 0 && !std::ranges::all_of(pass_saw, is_current); ++round) {
    // A chain of fusions takes a round for each link, and must end because the graph shrinks.
    if (rewriter.graph().call_count() < fewest_calls) {
      fewest_calls = rewriter.graph().call_count();
      round = 0;
    }
    if (round == kMostRounds) driver.loop_guard().fail("never come to an end");
    for (std::size_t i = 0; i < passes.size(); ++i) {
      if (is_current(std::exchange(pass_saw[i], rewriter.revision()))) continue;
      rewriter.refresh();
      passes[i]->run();
    }
    if (is_current(rules_saw)) continue;
    driver.run();
    rules_saw = rewriter.revision();
  }
}

}  // namespace

Pipeline::Pipeline(const Options& options, Catalog::Extent extent)
    : catalog_(options, extent),
      book_(catalog_.chosen_rules()),
      fold_settings_(catalog_.pass_settings(), options) {
  for (const dsl::Rule* rule : catalog_.chosen_rules()) {
    if (rule->lowering) gather_keys(rule->rewrite, rule->set, lowering_keys_);
  }
}

Rewriter::Options Pipeline::rewriter_options(FallbackEvaluator* fallback) const {
  Rewriter::Options options{.gate = {.relax_strides = options_.relax_strides,
                                     .lowering_keys = lowering_keys_,
                                     .weights = make_weight_check(fold_settings_, fallback)},
                            .constants = {.keep = options_.keep, .folding = catalog_.runs("fold")}};
  if (options_.fuel) options.fuel = *options_.fuel;
  return options;
}

std::vector<std::string> Pipeline::idle_globs(const Program& program) const {
  std::vector<std::string> warnings;
  for (const std::string& glob : options_.keep) {
    const auto is_named = [&](const auto& entry) { return matches_glob(glob, entry.second); };
    // Where nothing is held, as under `torch.compile`, nothing can be frozen by mistake.
    if (!program.signature.state.empty() && std::ranges::none_of(program.signature.state, is_named))
      warnings.push_back("nothing is kept by `" + glob + "`, which names no parameter or buffer");
  }
  return warnings;
}

std::string Pipeline::why_not_folded(Program& program, NodeId node) const {
  if (!catalog_.runs("fold")) return "`fold` is not enabled";
  Rewriter rewriter(program, rewriter_options());
  const FoldSettings on_cpu(catalog_.pass_settings(), {.device = FoldDevice::Cpu});
  return engine::why_not_folded(rewriter, on_cpu, node);
}

Report Pipeline::run(Program& program, RewriteListener* listener,
                     FallbackEvaluator* fallback) const {
  Report report{.nodes_before = program.graph.call_count()};
  report.warnings = idle_globs(program);
  adopt_declared_ops(program, catalog_.library().declared_ops);
  Rewriter rewriter(program, rewriter_options(fallback));
  Scorekeeper scorekeeper(program.graph, report);
  rewriter.add_listener(scorekeeper);
  if (listener != nullptr) rewriter.add_listener(*listener);

  Driver driver(rewriter, book_);
  std::vector<std::unique_ptr<Pass>> passes;
  for (const PassInfo* pass : catalog_.chosen_passes()) {
    passes.push_back(pass->make({rewriter, catalog_.pass_settings(), options_, report, fallback,
                                 catalog_.library().declared_ops}));
  }
  run_to_fixed_point(rewriter, driver, passes);
  for (const std::unique_ptr<Pass>& pass : passes) pass->finish();

  const bool lowered = std::ranges::any_of(catalog_.chosen_rules(), [&](const dsl::Rule* rule) {
    return rule->lowering && report.fired.contains(rule->name);
  });
  if (const auto faults = lowered ? verify(program) : std::vector<std::string>(); !faults.empty()) {
    report.warnings.push_back(
        "the result is for its backend only; plain PyTorch could not run it as it was: " +
        faults.front());
  }
  if (rewriter.fuel() == 0) report.notes.emplace_back("stopped when the fuel ran out");
  report.nodes_after = program.graph.call_count();
  return report;
}

}  // namespace reknit::engine
