#include "engine/pipeline/pipeline.h"

#include <algorithm>

#include "engine/graph/verifier.h"
#include "engine/ops/effects.h"
#include "engine/passes/fold/calculator.h"
#include "engine/passes/fold/literals.h"
#include "engine/passes/fold/plan.h"
#include "engine/pipeline/declared_ops.h"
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

/// Null for a literal.
std::vector<const Type*> types_of_outputs(const Graph& graph) {
  std::vector<const Type*> types;
  for (const Datum& output : graph.outputs(Graph::kMain))
    types.push_back(output.is_value() ? &output.type() : nullptr);
  return types;
}

/// Empty if the program still runs in PyTorch, and gives the `outputs` that it gave.
std::string fault_of_lowering(Program& program, std::span<const Type* const> outputs) {
  const std::vector<const Type*> now = types_of_outputs(program.graph);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] != nullptr && now[i] != nullptr && outputs[i]->is_tensor() &&
        !interchangeable(*outputs[i], *now[i])) {
      return fmt::format("output {} is {}, and was {}", i, describe(*now[i]),
                         describe(*outputs[i]));
    }
  }
  const std::vector<std::string> faults = verify(program);
  return faults.empty() ? "" : faults.front();
}

}  // namespace

Pipeline::Pipeline(Catalog catalog)
    : catalog_(std::move(catalog)),
      definitions_(catalog_.library().definitions),
      fold_settings_(catalog_.pass_settings(), options_) {
  const auto phase_of = [](const dsl::Rule* rule) { return rule->decorators.phase; };
  const auto add_phase = [&](int phase) {
    if (books_.contains(phase)) return;
    books_.emplace(phase, catalog_.compile(std::ranges::equal_range(catalog_.chosen_rules(), phase,
                                                                    {}, phase_of)));
  };
  add_phase(0);
  for (const dsl::Rule* rule : catalog_.chosen_rules()) add_phase(phase_of(rule));

  // What an earlier run has tagged with the keys of a lowering is closed too.
  for (const auto& [phase, book] : books_) {
    for (const CompiledRule& compiled : book.rules()) {
      if (!compiled.rule().decorators.lowering) continue;
      for (const Ref<char> key : compiled.image()[compiled.code().tag_keys]) {
        lowering_keys_.try_emplace(std::string(compiled.image()[key]),
                                   Lowering{compiled.rule().set, compiled.rule().decorators.phase});
      }
    }
  }
}

const Pipeline& Pipeline::for_tools() const {
  if (!catalog_.is_precompiled()) return *this;
  std::call_once(made_for_tools_, [&] {
    for_tools_ = std::make_unique<Pipeline>(catalog_.reloaded(Catalog::Extent::Needed));
  });
  return *for_tools_;
}

Rewriter::Options Pipeline::rewriter_options(HostKernels kernels) const {
  Rewriter::Options options{
      .gate = {.relax_strides = options_.relax_strides,
               .lowering_keys = lowering_keys_,
               .weights = make_weight_check(fold_settings_, definitions_, kernels.real)},
      .constants = {.keep = options_.keep, .folding = catalog_.runs("fold")},
      .definitions = &definitions_,
      .fake_kernels = kernels.fake};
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

std::string Pipeline::why_not_folded(Program& program, NodeId node, HostKernels kernels) const {
  if (!catalog_.runs("fold")) return "`fold` is not enabled";
  Rewriter rewriter(program, rewriter_options(kernels));
  const FoldSettings on_cpu(catalog_.pass_settings(), {.device = FoldDevice::Cpu});
  return engine::why_not_folded(rewriter, on_cpu, node, kernels.real);
}

void Pipeline::run_phases(const PassContext& context, RewriteListener* listener) const {
  const std::size_t pass_count = catalog_.chosen_passes().size();
  std::vector<Tally> tallies(options_.profile ? catalog_.chosen_rules().size() + pass_count : 0);
  std::span<Tally> left = tallies;
  const auto take = [&](std::size_t count) {
    return std::exchange(left, left.subspan(std::min(count, left.size())))
        .first(options_.profile ? count : 0);
  };
  Scheduler scheduler(context, catalog_.chosen_passes(),
                      left.last(std::min(pass_count, left.size())));
  for (const auto& [phase, book] : books_) {
    if (listener != nullptr) listener->entered(phase);
    scheduler.run(phase, book, take(book.rules().size()));
  }
  scheduler.finish();
  if (options_.profile) context.report.profile = profile_of(catalog_, tallies);
}

Report Pipeline::run(Program& program, RewriteListener* listener, HostKernels kernels) const {
  Report report{.nodes_before = program.graph.call_count()};
  report.warnings = idle_globs(program);
  const std::span<const Op* const> declared = catalog_.library().custom_ops.all();
  const DeclaredCalls declared_calls(program, declared);

  const std::vector<const Type*> output_types = types_of_outputs(program.graph);
  Rewriter rewriter(program, rewriter_options(kernels));
  Scorekeeper scorekeeper(program.graph, report);
  rewriter.add_observer(scorekeeper);
  if (listener != nullptr) rewriter.add_listener(*listener);

  StateDict state_dict(rewriter);
  run_phases(
      {rewriter, catalog_.pass_settings(), options_, report, kernels.real, state_dict, declared},
      listener);
  store_literals(rewriter, state_dict);
  const std::vector<std::string> notes = state_dict.finish();
  report.notes.insert(report.notes.begin(), notes.begin(), notes.end());
  std::ranges::move(rewriter.limits().notes(program.graph), std::back_inserter(report.notes));

  report.declined = rewriter.declines().list(catalog_.chosen_rules(), report, program.graph);

  const bool lowered = std::ranges::any_of(catalog_.chosen_rules(), [&](const dsl::Rule* rule) {
    return rule->decorators.lowering && report.fired.contains(rule->name);
  });
  if (const std::string fault = lowered ? fault_of_lowering(program, output_types) : "";
      !fault.empty()) {
    report.warnings.push_back(
        "the result is for its backend only; plain PyTorch could not run it as it was: " + fault);
  }
  if (rewriter.fuel() == 0) report.notes.emplace_back("stopped when the fuel ran out");
  report.nodes_after = program.graph.call_count();
  return report;
}

}  // namespace reknit::engine
