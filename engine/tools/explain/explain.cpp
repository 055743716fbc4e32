#include "engine/tools/explain/explain.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include <fmt/format.h>

#include "engine/support/spelling.h"
#include "engine/tools/explain/survey.h"
#include "engine/tools/explain/trace.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

/// The rules of these names. The user's own come first, and so hide shipped ones. One that runs is
/// the pipeline's own object, and any other is taken from `whole`, which has them all.
std::vector<CompiledRule> rules_named(std::span<const std::string> names, const Catalog& running,
                                      const Catalog& whole) {
  std::unordered_map<const dsl::Rule*, const dsl::Rule*> twins;
  for (std::size_t i = 0; i < whole.chosen_rules().size(); ++i)
    twins[whole.chosen_rules()[i]] = running.chosen_rules()[i];
  std::unordered_map<std::string, const dsl::Rule*> by_name;
  std::vector<std::string_view> known;
  for (const dsl::Rule& rule : whole.library().rules) {
    const dsl::Rule* meant = twins.try_emplace(&rule, &rule).first->second;
    by_name.try_emplace(rule.name, meant);
    by_name.try_emplace(rule.set + '.' + rule.name, meant);
    known.emplace_back(rule.name);
  }
  std::vector<CompiledRule> rules;
  rules.reserve(names.size());
  for (const std::string& name : names) {
    if (!by_name.contains(name)) {
      const std::string hint = did_you_mean(name, known);
      throw Error(fmt::format("there is no rule `{}`{}", name,
                              hint.empty() ? "; `reknit list` shows them all" : hint));
    }
    rules.emplace_back(*by_name.at(name));
  }
  return rules;
}

/// The producer of the first value that `reknit show` calls `name`.
NodeId node_named(const Program& program, NodePrinter& printer, const std::string& name) {
  std::vector<std::string> names;
  for (const BlockId block : program.graph.live_blocks()) {
    for (const NodeId node : program.graph.nodes(block)) {
      for (const Datum& result : program.graph.results(node)) {
        if (names.emplace_back(printer.spell(result)) == name) return node;
      }
    }
  }
  const std::vector<std::string_view> known(names.begin(), names.end());
  throw Error(fmt::format("{}{}there is no value `{}`{}", program.path,
                          program.path.empty() ? "" : ": ", name, did_you_mean(name, known)));
}

/// A survey after the run knows neither what a rule has done nor when.
void excuse(Attempt& attempt) {
  const dsl::Decorators& decorators = attempt.rule->decorators;
  if (!attempt.fires()) return;
  attempt.explanation.message =
      decorators.once
          ? "it matches, but is `@once` and has made or matched these nodes, or its phase is over"
          : fmt::format("it matches only once its phase {} is over", decorators.phase);
}

/// What a run has done. Rules are told apart by the address of their name, since two sets may each
/// have one of that name.
struct History {
  NodeId focus;
  std::unordered_map<NodeId, std::string_view> removers;
  std::unordered_map<const char*, std::size_t>
      firings;  // Those that touch the focus, if there is one.
};

/// Other rules prepare some matches and take others away, so a rule is surveyed both before and
/// after the run. The later word on a node stands, if the node is still there.
class RuleExplainer {
 public:
  RuleExplainer(const Program& program, const Pipeline& pipeline, const CompiledRule& rule,
                History& history)
      : program_(program),
        pipeline_(pipeline),
        rule_(rule.rule()),
        compiled_(rule),
        focus_(history.focus),
        firings_(history.firings[rule_.name.data()]),
        removers_(history.removers) {}

  reknit::Explanation explain(std::vector<Attempt> attempts, std::vector<Attempt> later) const {
    std::erase_if(attempts, [&](const Attempt& attempt) { return !outlasts_run(attempt); });
    if (pipeline_.catalog().runs(rule_) && (rule_.decorators.once || pipeline_.has_phases()))
      std::ranges::for_each(later, excuse);
    std::ranges::move(later, std::back_inserter(attempts));
    if (firings_ == 0 && attempts.empty()) return {.text = verdict() + nothing_to_start_from()};
    if (firings_ != 0) std::erase_if(attempts, std::mem_fn(&Attempt::is_remote));
    for (Attempt& attempt : attempts) name_rival(attempt);
    const bool misses_too = firings_ != 0 && !attempts.empty();
    reknit::Explanation answer{
        firings_, {}, verdict() + (misses_too ? "Elsewhere it comes near.\n" : "")};
    add_nearest(std::move(attempts), Subject::Rule, answer);
    return answer;
  }

 private:
  bool is_own(std::string_view name) const { return name.data() == rule_.name.data(); }

  /// The other rule or pass that removed a node of the attempt; empty if there is none.
  std::string_view rival_of(const Attempt& attempt) const {
    for (const NodeId node : attempt.nodes) {
      const auto remover = removers_.find(node);
      if (remover != removers_.end() && !is_own(remover->second)) return remover->second;
    }
    return {};
  }

  /// Whether an attempt from before the run says something that none from after it will.
  bool outlasts_run(const Attempt& attempt) const {
    const auto remover = removers_.find(attempt.anchor);
    if (remover == removers_.end()) return attempt.fires() && !rival_of(attempt).empty();
    return !is_own(remover->second);
  }

  void name_rival(Attempt& attempt) const {
    const std::string_view rival = rival_of(attempt);
    if (rival.empty()) return;
    if (attempt.fires()) {
      attempt.explanation.message = fmt::format("it matches, but `{}` gets there first", rival);
    } else {
      attempt.explanation.details.push_back(fmt::format("`{}` then rewrites these nodes", rival));
    }
  }

  std::string verdict() const {
    const std::string_view where = focus_ ? " there" : "";
    const std::string when =
        pipeline_.has_phases() ? fmt::format(" in phase {}", rule_.decorators.phase) : "";
    if (!pipeline_.catalog().runs(rule_)) {
      return fmt::format("`{0}` is switched off; `--enable {0}` switches it on{1}.\n", rule_.name,
                         !rule_.decorators.is_exact() ? ", but not with `--exact`" : "");
    }
    if (firings_ == 0) return fmt::format("`{}` does not fire{}{}.\n", rule_.name, where, when);
    return fmt::format("`{}` fires{} {}{}.\n", rule_.name, where,
                       firings_ == 1 ? "once" : fmt::format("{} times", firings_), when);
  }

  std::string nothing_to_start_from() const {
    const std::vector<const Op*> wanted = anchor_ops(compiled_);
    if (wanted.empty())
      return "Its pattern may start from any call, and there is none to start from.\n";
    const std::string start = "Its pattern starts from " + alternatives_of(wanted, false);
    if (focus_) return start + ", and reaches that node from no such call.\n";
    std::vector<const Op*> similar;
    for (const BlockId block : program_.graph.live_blocks()) {
      for (const NodeId node : program_.graph.nodes(block)) {
        const Op* op = &program_.graph.op(node);
        const auto is_kin = [&](const Op* other) {
          return op->base.find(other->base) != std::string::npos;
        };
        if (std::ranges::any_of(wanted, is_kin) && std::ranges::count(similar, op) == 0)
          similar.push_back(op);
      }
    }
    return fmt::format(
        "{}, which the program never calls.{}\n", start,
        similar.empty() ? "" : " It does call " + alternatives_of(similar, true) + '.');
  }

  const Program& program_;
  const Pipeline& pipeline_;
  const dsl::Rule& rule_;
  const CompiledRule& compiled_;
  NodeId focus_;
  std::size_t firings_;
  const std::unordered_map<NodeId, std::string_view>& removers_;
};

}  // namespace

std::vector<reknit::Explanation> explain_rules(Program& program, const Pipeline& pipeline,
                                               std::span<const std::string> names,
                                               const std::string& node, HostKernels kernels) {
  // The pipeline may not have loaded a rule that is switched off.
  const Catalog whole = pipeline.catalog().whole();
  const std::vector<CompiledRule> rules = rules_named(names, pipeline.catalog(), whole);
  Tracer tracer(program, pipeline, kernels);
  History history{node.empty() ? NodeId() : node_named(program, tracer.printer(), node)};
  const auto look = [&] {
    std::vector<std::vector<Attempt>> attempts(rules.size());
    survey(tracer, rules, history.focus, [&](std::size_t rule, Attempt attempt) {
      attempts[rule].push_back(std::move(attempt));
    });
    return attempts;
  };

  std::vector<std::vector<Attempt>> before = look();
  tracer.run([&](const Edit& edit) {
    for (const NodeId removed : edit.removed) history.removers.emplace(removed, edit.name);
    if (!history.focus || edit.touches(history.focus, program.graph))
      history.firings[edit.name.data()] += edit.count;
  });
  std::vector<std::vector<Attempt>> after = look();

  std::vector<reknit::Explanation> answers;
  answers.reserve(rules.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    answers.push_back(RuleExplainer(program, pipeline, rules[i], history)
                          .explain(std::move(before[i]), std::move(after[i])));
  }
  return answers;
}

reknit::Explanation explain_node(Program& program, const Pipeline& pipeline,
                                 const std::string& name, HostKernels kernels) {
  Tracer tracer(program, pipeline, kernels);
  const NodeId node = node_named(program, tracer.printer(), name);
  std::string text;
  tracer.run([&](const Edit& edit) {
    if (std::ranges::count(edit.removed, node) != 0)
      text = fmt::format("`{}` is removed by `{}`.\n{}", name, edit.name, tracer.diff(edit));
  });
  if (!text.empty()) return {.firings = 1, .text = text};
  std::vector<CompiledRule> rules;
  for (const dsl::Rule* rule : pipeline.catalog().chosen_rules()) rules.emplace_back(*rule);
  std::vector<Attempt> attempts;
  survey(tracer, rules, node, [&](std::size_t /*rule*/, Attempt attempt) {
    if (attempt.anchor == node) attempt.location.clear();
    if (attempt.rule->decorators.once || pipeline.has_phases()) excuse(attempt);
    if (attempt.progress.stage != Attempt::Stage::Pattern) attempts.push_back(std::move(attempt));
  });
  const std::string reason =
      program.graph.is_call(node) ? pipeline.why_not_folded(program, node, kernels) : "";
  reknit::Explanation answer;
  answer.text = fmt::format("`{}` stays{}.\n{}", name,
                            reason.empty() ? "" : ". It is not folded, because " + reason,
                            Wording(program, tracer.printer()).locate("at", node));
  add_nearest(std::move(attempts), Subject::Node, answer);
  return answer;
}

}  // namespace reknit::engine
