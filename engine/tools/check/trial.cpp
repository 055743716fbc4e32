#include "engine/tools/check/trial.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/io/text/text.h"
#include "engine/tools/check/complex.h"
#include "engine/tools/check/firings.h"
#include "engine/tools/check/guards.h"
#include "engine/tools/check/hints.h"

namespace reknit::engine::check {
namespace {

using Kind = Outcome::Kind;

/// A rule's turn at each node of one graph.
class Round {
 public:
  Round(const Definitions& definitions, const CompiledRule& rule, Comparer& comparer,
        Program& program)
      : definitions_(definitions),
        rule_(rule),
        comparer_(comparer),
        program_(program),
        graph_(program.graph),
        rewriter_(program, {.definitions = &definitions}),
        runner_(rewriter_) {}

  Outcome run(Random random, std::size_t extra_rounds) && {
    constexpr std::size_t kMostMatches = 8;
    outcome_.distance = static_cast<double>(rule_.rule().pattern.conditions.size()) + 2;
    const auto on_miss = [&](const Miss& miss) { note(miss); };
    const Matcher::MissObserver observer(on_miss);
    runner_.matcher().observe_misses(&observer);
    std::size_t matches = 0;
    const auto on_match = [&] {
      rewriter_.begin({.lowering = rule_.rule().decorators.lowering,
                       .presumes_valid = !has_dynamic_input(graph_) && !has_complex_input(graph_)});
      rewriter_.add_matched(runner_.matcher().nodes());
      apply(random, extra_rounds);
      rewriter_.abandon();
      return outcome_.kind == Kind::Differed || ++matches == kMostMatches;
    };
    for (const NodeId node : graph_.nodes(Graph::kMain)) {
      if (graph_.is_call(node) && runner_.match(rule_, node, on_match)) break;
    }
    return std::move(outcome_);
  }

 private:
  void note(const Miss& miss) {
    if (miss.kind != Miss::Kind::Guard && miss.kind != Miss::Kind::Value) return;
    const std::vector<dsl::Constraint>& conditions = rule_.rule().pattern.conditions;
    const auto is_it = [&](const dsl::Constraint& other) { return &other == miss.constraint; };
    const auto own = std::ranges::find_if(conditions, is_it);
    // A condition inside a named pattern or a run comes before all of the rule's own.
    double distance = static_cast<double>(own == conditions.end() ? std::ssize(conditions)
                                                                  : conditions.end() - own - 1);
    if (distance >= outcome_.distance) return;
    const auto* guard = miss.constraint->as<dsl::Guard>();
    distance += guard == nullptr
                    ? 1
                    : shortfall(guard->condition, runner_.interpreter(), runner_.matcher().slots());
    if (distance >= outcome_.distance) return;
    outcome_.distance = distance;
    outcome_.unmet = miss.constraint;
  }

  /// Returns whether `kind` is now what the outcome reports.
  bool reach(Kind kind) {
    if (kind > outcome_.kind) outcome_.new_ops.clear();
    outcome_.kind = std::max(outcome_.kind, kind);
    return outcome_.kind == kind;
  }

  void note_new_ops(std::size_t end) {
    for (std::size_t index = rewriter_.firing().start.nodes; index < end; ++index)
      outcome_.new_ops.push_back(&graph_.op(NodeId(index)));
  }

  void decline(const Decline& decline) {
    // Dynamic sizes and complex numbers often leave a type open, which tells nothing of the op.
    const bool untyped = decline.reason == Decline::Reason::NoInference &&
                         !has_dynamic_input(graph_) && !has_complex_input(graph_);
    if (!reach(untyped ? Kind::Unevaluated : Kind::Declined)) return;
    if (!untyped) note_new_ops(graph_.node_capacity());
    outcome_.reason = describe(decline, graph_);
    outcome_.other_type =
        decline.reason == Decline::Reason::Type || decline.reason == Decline::Reason::NotAValue;
  }

  void lack_value() {
    const std::string cause = blame_failure(runner_.interpreter());
    decline({.reason = Decline::Reason::NoAnswer, .cause = cause});
  }

  void apply(Random random, std::size_t extra_rounds) {
    const Firing& firing = rewriter_.firing();
    if (!runner_.interpreter().run(runner_.matcher().frame(), rule_.code().rewrite).is_bound())
      return firing.decline ? decline(firing.decline) : lack_value();
    if (const Decline refusal = rewriter_.gate().check_values()) return decline(refusal);
    // What it does to values is its own affair.
    if (rule_.rule().decorators.lowering) return void(reach(Kind::Agreed));
    std::vector<Datum> old_values;
    std::vector<Datum> new_values;
    for (const auto& [old_value, new_value] : firing.replacements) {
      old_values.push_back(old_value);
      new_values.push_back(new_value);
    }
    // A deleted assert must hold, just as a new call must not raise.
    Side after = side_of(graph_, new_values, firing.deleted);
    std::vector<NodeId> fillers;
    std::ranges::copy_if(firing.matched, std::back_inserter(fillers),
                         [&](NodeId node) { return fills_buffers(graph_, node); });
    Side before = side_of(graph_, old_values, fillers);
    const std::size_t new_nodes_end = graph_.node_capacity();
    if (!make_real(before) || !make_real(after)) return;
    Comparison comparison = comparer_.compare(program_, before, after, random, extra_rounds);
    if (!comparison.evaluated)
      return comparison.obstacle ? note_obstacle(*comparison.obstacle) : void();

    reach(comparison.difference ? Kind::Differed : Kind::Agreed);
    outcome_.settled = comparison.settled;
    outcome_.is_empty &= !old_values.empty() && std::ranges::all_of(old_values, is_empty_tensor);
    for (const NodeId node : rewriter_.firing().matched)
      outcome_.old_ops.push_back(&graph_.op(node));
    note_new_ops(new_nodes_end);
    if (!comparison.difference) return;
    outcome_.difference = std::move(comparison.difference);
    write_down(old_values, new_values);
  }

  bool make_real(Side& side) {
    const NodeId obstacle = split_complex(program_, side);
    if (obstacle && reach(Kind::Unevaluated)) {
      outcome_.reason =
          fmt::format("`{}` cannot be evaluated on complex numbers", graph_.op(obstacle).name());
    }
    return !obstacle;
  }

  void note_obstacle(const EvalFailure& failure) {
    const Op& op = graph_.op(failure.node);
    // The graph is no instance if it cannot run.
    if (failure.kind == EvalFailure::Kind::Raises || !reach(Kind::Unevaluated)) return;
    if (has_kernel(op, graph_.arguments(failure.node))) {
      outcome_.reason = fmt::format("`{}` cannot be evaluated: {}", op.name(), failure.reason);
    } else if (definitions_.computes(op)) {
      outcome_.reason =
          fmt::format("the body of `{}` cannot be evaluated: {}", op.name(), failure.reason);
    } else if (definitions_.defines(op)) {
      outcome_.without_kernel = &op;
      outcome_.reason = fmt::format("the body of `{}` gives only its type", op.name());
    } else {
      outcome_.without_kernel = &op;
      outcome_.reason =
          fmt::format("`{}` has no {}", op.name(), op.is(Trait::Declared) ? "body" : "kernel");
    }
  }

  /// The new nodes last only as long as the firing.
  void write_down(Arguments old_values, Arguments new_values) {
    for (const NodeId node : graph_.nodes(Graph::kMain)) {
      for (const Datum& result : graph_.results(node)) {
        if (!graph_.name(result.id()).empty()) continue;
        graph_.set_name(result.id(), graph_.is_call(node) ? graph_.op(node).base : "t");
      }
    }
    NodePrinter printer(program_);
    for (const NodeId node : calls_behind(graph_, new_values)) {
      if (rewriter_.firing().is_new(node)) outcome_.replacement.push_back(printer.line(node));
    }
    for (std::size_t i = 0; i < old_values.size(); ++i) {
      const std::string name = printer.spell(old_values[i]);
      outcome_.replacement.push_back(fmt::format("{} = {}", name, printer.spell(new_values[i])));
      if (i == outcome_.difference->value)
        outcome_.old_name = name_of_data(name, old_values[i].type());
    }
    for (const NodeId node : rewriter_.firing().deleted) {
      outcome_.replacement.push_back("del " + printer.line(node));
    }
    if (std::optional<EvalFailure>& raised = outcome_.difference->raised) {
      outcome_.reason =
          fmt::format("`{}` raises: {}", graph_.op(raised->node).name(), raised->reason);
    }
  }

  const Definitions& definitions_;
  const CompiledRule& rule_;
  Comparer& comparer_;
  Program& program_;
  Graph& graph_;
  Rewriter rewriter_;
  RuleRunner runner_;
  Outcome outcome_;
};

}  // namespace

Outcome Trial::run(Program& program, std::uint64_t seed, std::size_t extra_rounds) {
  return Round(definitions_, rule_, comparer_, program).run(Random(seed), extra_rounds);
}

Outcome Trial::run_on(Program& program, Inputs inputs) {
  comparer_.offer(std::move(inputs));
  Outcome outcome = run(program, 0);
  comparer_.offer({});
  return outcome;
}

}  // namespace reknit::engine::check
