#include "engine/explain/survey.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "engine/explain/trace.h"

namespace reknit::engine {
namespace {

std::vector<NodeId> anchors_in(const Graph& graph, const CompiledRule& rule) {
  const std::vector<const Op*> ops = producer_ops(rule.rule->pattern, rule.anchor).value();
  std::vector<NodeId> anchors;
  for (const BlockId block : graph.live_blocks()) {
    for (const NodeId node : graph.nodes(block)) {
      if (std::ranges::count(ops, &graph.op(node)) != 0) anchors.push_back(node);
    }
  }
  return anchors;
}

class Surveyor {
 public:
  Surveyor(Rewriter& rewriter, const CompiledRule& rule, NodeId focus, Wording& wording)
      : rewriter_(rewriter), runner_(rewriter), rule_(rule), focus_(focus), wording_(wording) {}

  std::optional<Attempt> attempt(NodeId anchor) {
    const auto missed = [&](const Miss& miss) {
      if (improves(progress(miss), runner_.matcher().nodes(), miss.node))
        best_->obstacle = wording_.word(miss, runner_);
    };
    const auto declined = [&](const Decline& decline) {
      if (improves({Attempt::Stage::Gate}, rewriter_.firing().matched, {}))
        best_->obstacle = wording_.word(decline, *rule_.rule, runner_);
    };
    const Matcher::MissObserver miss_observer(missed);
    const RuleRunner::DeclineObserver decline_observer(declined);
    runner_.matcher().observe_misses(&miss_observer);
    runner_.observe_declines(&decline_observer);
    anchor_ = anchor;
    if (runner_.fire(rule_, anchor))
      improves({Attempt::Stage::Fires}, rewriter_.firing().matched, {});
    runner_.matcher().observe_misses(nullptr);
    runner_.observe_declines(nullptr);
    if (best_) best_->location = wording_.locate("at", anchor);
    return std::exchange(best_, std::nullopt);
  }

 private:
  /// It is bounded by the size of the rule, so a node's best attempt is worded only a few times.
  Attempt::Progress progress(const Miss& miss) {
    const std::vector<dsl::Constraint>& conditions = rule_.rule->pattern.conditions;
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      if (&conditions[i] == miss.constraint) return {Attempt::Stage::Conditions, i};
    }
    const std::span<const Datum> slots = runner_.matcher().slots();
    return {Attempt::Stage::Pattern, std::min(runner_.matcher().nodes().size(), slots.size()),
            static_cast<std::size_t>(std::ranges::count_if(slots, &Datum::is_bound))};
  }

  /// Of equal misses the first stays: the matcher reports the innermost before those around it.
  bool improves(Attempt::Progress progress, std::span<const NodeId> nodes, NodeId culprit) {
    if (best_ && progress <= best_->progress) return false;
    if (focus_ && focus_ != anchor_ && focus_ != culprit && std::ranges::count(nodes, focus_) == 0)
      return false;
    best_ = {progress, anchor_, {nodes.begin(), nodes.end()}};
    return true;
  }

  Rewriter& rewriter_;
  RuleRunner runner_;
  const CompiledRule& rule_;
  NodeId focus_;
  Wording& wording_;
  NodeId anchor_;
  std::optional<Attempt> best_;
};

std::string bindings_of(const dsl::Rule& rule, std::span<const Datum> slots, Wording& wording) {
  std::string text;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const std::string& name = rule.variables[slot].name;
    if (!name.empty() && slots[slot].is_bound())
      text += fmt::format("    {} = {}\n", name, wording.spell(slots[slot]));
  }
  return text;
}

}  // namespace

Rewriter::Options dry_run_options(const Pipeline& pipeline) {
  Rewriter::Options options = pipeline.rewriter_options();
  options.fuel = Rewriter::Options().fuel;
  options.dry_run = true;
  return options;
}

std::vector<Attempt> survey(Program& program, const Pipeline& pipeline, const CompiledRule& rule,
                            NodeId focus, Wording& wording) {
  Rewriter rewriter(program, dry_run_options(pipeline));
  Surveyor surveyor(rewriter, rule, focus, wording);
  std::vector<Attempt> attempts;
  for (const NodeId anchor : anchors_in(program.graph, rule)) {
    if (std::optional<Attempt> attempt = surveyor.attempt(anchor))
      attempts.push_back(std::move(*attempt));
  }
  return attempts;
}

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
      std::string heading;
      runner.match(*rule, anchor, [&] {
        if (heading.empty())
          heading = fmt::format("{} at {}\n", rule->rule->name, wording.statement(anchor));
        text += heading + bindings_of(*rule->rule, runner.matcher().slots(), wording);
        ++count;
        return false;
      });
    }
  }
  return fmt::format("{}{} match{}\n", text, count, count == 1 ? "" : "es");
}

}  // namespace reknit::engine
