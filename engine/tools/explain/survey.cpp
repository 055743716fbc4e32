#include "engine/tools/explain/survey.h"

#include <algorithm>
#include <optional>

namespace reknit::engine {
namespace {

class Surveyor {
 public:
  Surveyor(Rewriter& rewriter, NodeId focus, Wording& wording)
      : rewriter_(rewriter), runner_(rewriter), focus_(focus), wording_(wording) {}

  std::optional<Attempt> attempt(const CompiledRule& compiled, NodeId anchor) {
    const dsl::Rule& rule = compiled.rule();
    const auto missed = [&](const Miss& miss) {
      if (Attempt* best = improve(progress(miss, rule), runner_.matcher().nodes(), miss.node))
        best->explanation = explanation_of(miss, rule, runner_, wording_);
    };
    const auto declined = [&](const Decline& decline) {
      if (Attempt* best = improve({Attempt::Stage::Gate}, rewriter_.firing().matched))
        best->explanation = explanation_of(decline, rule, runner_, wording_);
    };
    const Matcher::MissObserver miss_observer(missed);
    const RuleRunner::DeclineObserver decline_observer(declined);
    runner_.matcher().observe_misses(&miss_observer);
    runner_.observe_declines(&decline_observer);
    anchor_ = anchor;
    runner_.reads().clear();
    if (runner_.fire(compiled, anchor)) {
      if (Attempt* best = improve({Attempt::Stage::Fires}, rewriter_.firing().matched))
        best->explanation = {rule.place, "it would fire here"};
    }
    runner_.matcher().observe_misses(nullptr);
    runner_.observe_declines(nullptr);

    if (Attempt* silent = improve({}, {}))
      silent->explanation = {rule.place, "this does not match"};
    if (best_) {
      best_->rule = &rule;
      best_->name = wording_.name(anchor);
      best_->location = wording_.locate("at", anchor);
    }
    return std::exchange(best_, std::nullopt);
  }

 private:
  /// It is bounded by the size of the rule, so a node's best attempt is worded only a few times.
  Attempt::Progress progress(const Miss& miss, const dsl::Rule& rule) {
    const std::vector<dsl::Constraint>& conditions = rule.pattern.conditions;
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      if (&conditions[i] == miss.constraint) return {Attempt::Stage::Conditions, i};
    }
    using enum Miss::Kind;
    const bool is_there = miss.kind == Argument || miss.kind == Value || miss.kind == Guard;
    const Arguments slots = runner_.matcher().slots();
    return {Attempt::Stage::Pattern,
            std::min(runner_.matcher().nodes().size(), slots.size()) + (miss.kind == Fork ? 1 : 0),
            is_there || hidden_call(miss, rewriter_.graph()),
            static_cast<std::size_t>(std::ranges::count_if(slots, &Datum::is_bound))};
  }

  /// The new best attempt; null if this is none. Of equal misses the first stays: the matcher
  /// reports the innermost before those around it.
  Attempt* improve(Attempt::Progress progress, std::span<const NodeId> nodes, NodeId culprit = {}) {
    if (best_ && progress <= best_->progress) return nullptr;
    if (focus_ && focus_ != anchor_ && focus_ != culprit && std::ranges::count(nodes, focus_) == 0)
      return nullptr;
    return &best_.emplace(
        Attempt{.progress = progress, .anchor = anchor_, .nodes = {nodes.begin(), nodes.end()}});
  }

  Rewriter& rewriter_;
  RuleRunner runner_;
  NodeId focus_;
  Wording& wording_;
  NodeId anchor_;
  std::optional<Attempt> best_;
};

}  // namespace

Rewriter::Options dry_run_options(const Pipeline& pipeline, HostKernels kernels) {
  Rewriter::Options options = pipeline.rewriter_options(kernels);
  options.fuel = Rewriter::Options().fuel;
  options.dry_run = true;
  return options;
}

std::vector<NodeId> anchors_in(const Graph& graph, const CompiledRule& rule) {
  const std::vector<const Op*> ops = anchor_ops(rule);
  std::vector<NodeId> anchors;
  for (const BlockId block : graph.live_blocks()) {
    for (const NodeId node : graph.nodes(block)) {
      if (ops.empty() ? graph.is_call(node) : std::ranges::count(ops, &graph.op(node)) != 0)
        anchors.push_back(node);
    }
  }
  return anchors;
}

std::vector<const Op*> anchor_ops(const CompiledRule& rule) {
  return producer_ops(rule.rule().pattern, rule.code().anchor).value_or(std::vector<const Op*>());
}

void survey(Tracer& tracer, std::span<const CompiledRule> rules, NodeId focus,
            FunctionRef<void(std::size_t, Attempt)> take) {
  Program& program = tracer.program();
  Rewriter rewriter(program, dry_run_options(tracer.pipeline(), tracer.kernels()));
  Wording wording(program, tracer.printer());
  Surveyor surveyor(rewriter, focus, wording);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    for (const NodeId anchor : anchors_in(program.graph, rules[i])) {
      if (std::optional<Attempt> attempt = surveyor.attempt(rules[i], anchor))
        take(i, std::move(*attempt));
    }
  }
}

}  // namespace reknit::engine
