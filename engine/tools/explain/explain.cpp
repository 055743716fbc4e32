#include "engine/tools/explain/explain.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include <fmt/core.h>

#include "engine/support/spelling.h"
#include "engine/tools/explain/survey.h"
#include "engine/tools/explain/trace.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

/// The user's own rules come first, and so hide shipped ones of the same name.
const dsl::Rule& rule_named(const dsl::Library& library, const std::string& name) {
  std::vector<std::string_view> known;
  for (const dsl::Rule& rule : library.rules) {
    if (rule.name == name || rule.set + '.' + rule.name == name) return rule;
    known.emplace_back(rule.name);
  }
  const std::string hint = did_you_mean(name, known);
  throw Error(fmt::format("there is no rule `{}`{}", name,
                          hint.empty() ? "; `reknit list` shows them all" : hint));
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
  throw Error(
      fmt::format("{}: there is no value `{}`{}", program.path, name, did_you_mean(name, known)));
}

/// Other rules prepare some matches and take others away, so the rule is surveyed both before and
/// after the run. The later word on a node stands, if the node is still there.
class RuleExplainer {
 public:
  RuleExplainer(Program& program, const Pipeline& pipeline, const dsl::Rule& rule)
      : program_(program),
        pipeline_(pipeline),
        rule_(rule),
        compiled_(compile(rule)),
        tracer_(program, pipeline) {}

  reknit::Explanation explain(const std::string& node) && {
    if (!node.empty()) focus_ = node_named(program_, tracer_.printer(), node);
    std::vector<Attempt> attempts = look();
    tracer_.run([&](const Edit& edit) { record(edit); });
    std::erase_if(attempts, [&](const Attempt& attempt) { return !outlasts_run(attempt); });
    std::ranges::move(look(), std::back_inserter(attempts));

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
  std::vector<Attempt> look() {
    return survey(program_, pipeline_, {&compiled_, 1}, focus_, tracer_.printer());
  }

  /// Names are told apart by address, since two sets may each have a rule of one name.
  bool is_own(std::string_view name) const { return name.data() == rule_.name.data(); }

  void record(const Edit& edit) {
    for (const NodeId node : edit.removed) removers_.emplace(node, edit.name);
    if (is_own(edit.name) && (!focus_ || edit.touches(focus_, program_.graph)))
      firings_ += edit.count;
  }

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
    if (!pipeline_.catalog().runs(rule_)) {
      return fmt::format("`{0}` is switched off; `--enable {0}` switches it on{1}.\n", rule_.name,
                         rule_.approx ? ", but not with `--exact`" : "");
    }
    if (firings_ == 0) return fmt::format("`{}` does not fire{}.\n", rule_.name, where);
    return fmt::format("`{}` fires{} {}.\n", rule_.name, where,
                       firings_ == 1 ? "once" : fmt::format("{} times", firings_));
  }

  std::string nothing_to_start_from() const {
    const std::vector<const Op*> wanted = anchor_ops(compiled_);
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

  Program& program_;
  const Pipeline& pipeline_;
  const dsl::Rule& rule_;
  CompiledRule compiled_;
  Tracer tracer_;
  NodeId focus_;
  std::size_t firings_ = 0;
  std::unordered_map<NodeId, std::string_view> removers_;
};

}  // namespace

reknit::Explanation explain_rule(Program& program, const Pipeline& pipeline,
                                 const std::string& rule, const std::string& node) {
  // The pipeline may not have loaded a rule that is switched off.
  const Catalog whole = pipeline.catalog().whole();
  const dsl::Rule& named = rule_named(whole.library(), rule);
  const auto chosen = std::ranges::find(whole.chosen_rules(), &named);
  return RuleExplainer(
             program, pipeline,
             chosen == whole.chosen_rules().end()
                 ? named
                 : *pipeline.catalog().chosen_rules()[chosen - whole.chosen_rules().begin()])
      .explain(node);
}

reknit::Explanation explain_node(Program& program, const Pipeline& pipeline,
                                 const std::string& name) {
  Tracer tracer(program, pipeline);
  const NodeId node = node_named(program, tracer.printer(), name);
  std::string text;
  tracer.run([&](const Edit& edit) {
    if (std::ranges::count(edit.removed, node) != 0)
      text = fmt::format("`{}` is removed by `{}`.\n{}", name, edit.name, tracer.diff(edit));
  });
  if (!text.empty()) return {.firings = 1, .text = text};
  std::vector<Attempt> attempts =
      survey(program, pipeline, pipeline.book().rules(), node, tracer.printer());
  std::erase_if(attempts, [](const Attempt& attempt) {
    return attempt.progress.stage == Attempt::Stage::Pattern;
  });
  for (Attempt& attempt : attempts) {
    if (attempt.anchor == node) attempt.location.clear();
  }
  const std::string reason =
      program.graph.is_call(node) ? pipeline.why_not_folded(program, node) : "";
  reknit::Explanation answer;
  answer.text = fmt::format("`{}` stays{}.\n{}", name,
                            reason.empty() ? "" : ". It is not folded, because " + reason,
                            Wording(program, tracer.printer()).locate("at", node));
  add_nearest(std::move(attempts), Subject::Node, answer);
  return answer;
}

}  // namespace reknit::engine
