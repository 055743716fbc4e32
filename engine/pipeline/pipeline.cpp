#include "engine/pipeline/pipeline.h"

#include <algorithm>

#include "engine/graph/verifier.h"
#include "engine/ops/effects.h"
#include "engine/passes/fold/calculator.h"
#include "engine/passes/fold/plan.h"
#include "engine/pipeline/scheduler.h"

namespace reknit::engine {
namespace {

/// Keeps the counts of a report.
class Scorekeeper final : public ChangeObserver {
 public:
  Scorekeeper(const Graph& graph, Report& report) : graph_(graph), report_(report) {}

  void changed(const Changes& changes) override {
    for (const NodeId node : changes.placed) {
      if (graph_.op(node).is(Trait::MovesData)) report_.copied_bytes_saved -= copied_bytes(node);
    }
    for (const NodeId node : changes.erased) {
      if (graph_.op(node).is(Trait::MovesData)) report_.copied_bytes_saved += copied_bytes(node);
    }
    if (changes.name.empty()) return;
    const auto known = totals_.find(changes.name.data());
    (known != totals_.end() ? *known->second : add_total(changes.name)) += changes.count;
  }

 private:
  [[gnu::noinline]] std::size_t& add_total(std::string_view name) {
    return *(totals_[name.data()] = &report_.fired[std::string(name)]);
  }

  [[gnu::noinline]] std::int64_t copied_bytes(NodeId node) const {
    if (!proved(copies(graph_.op(node), graph_.arguments(node)))) return 0;
    std::int64_t bytes = 0;
    for (const Datum& result : graph_.results(node))
      bytes += hint(result.type().bytes()).value_or(0);
    return bytes;
  }

  const Graph& graph_;
  Report& report_;
  // By address, which spares comparing names.
  FlatMap<const char*, std::size_t*> totals_;
};

std::vector<Report::Profile> profile_of(const Catalog& catalog, std::span<const Tally> tallies) {
  std::vector<Report::Profile> rows;
  rows.reserve(tallies.size());
  for (const dsl::Rule* rule : catalog.chosen_rules()) rows.push_back({rule->name, rule->set});
  for (const PassInfo* pass : catalog.chosen_passes()) rows.push_back({std::string(pass->name)});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Report::Profile& row = rows[i];
    row.matches = row.firings = tallies[i].firings;
    for (const auto& [reason, count] : tallies[i].declines)
      row.matches += row.declines[std::string(reason)] = count;
    // Not every pass counts what it looks at.
    row.attempts =
        row.set.empty() ? std::max(tallies[i].attempts, row.matches) : tallies[i].attempts;
    row.seconds = std::chrono::duration<double>(tallies[i].time).count();
  }
  return rows;
}

}  // namespace

Pipeline::Pipeline(Catalog catalog)
    : catalog_(std::move(catalog)),
      book_(catalog_.compile()),
      fold_settings_(catalog_.pass_settings(), options_) {
  // What an earlier run has tagged with the keys of a lowering is closed too.
  for (const CompiledRule& compiled : book_.rules()) {
    if (!compiled.rule().lowering) continue;
    for (const Ref<char> key : compiled.image()[compiled.code().tag_keys])
      lowering_keys_.try_emplace(std::string(compiled.image()[key]), compiled.rule().set);
  }
}

const Pipeline& Pipeline::for_tools() const {
  if (!catalog_.is_precompiled()) return *this;
  std::call_once(made_for_tools_, [&] {
    for_tools_ = std::make_unique<Pipeline>(catalog_.reloaded(Catalog::Extent::Needed));
  });
  return *for_tools_;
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
  rewriter.add_observer(scorekeeper);
  if (listener != nullptr) rewriter.add_listener(*listener);
  std::vector<Tally> tallies(
      options_.profile ? book_.rules().size() + catalog_.chosen_passes().size() : 0);
  Scheduler({rewriter, catalog_.pass_settings(), options_, report, fallback,
             catalog_.library().declared_ops},
            book_, catalog_.chosen_passes(), tallies)
      .run();
  if (options_.profile) report.profile = profile_of(catalog_, tallies);
  std::ranges::move(rewriter.limits().notes(program.graph), std::back_inserter(report.notes));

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
