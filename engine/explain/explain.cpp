#include "engine/explain/explain.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/core.h>

#include "dsl/excerpt.h"
#include "engine/explain/survey.h"
#include "engine/explain/trace.h"
#include "engine/support/spelling.h"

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
        tracer_(program, pipeline),
        wording_(program, tracer_.printer()) {}

  std::string explain(const std::string& node) && {
    if (!node.empty()) focus_ = node_named(program_, tracer_.printer(), node);
    std::vector<Attempt> attempts = survey(program_, pipeline_, compiled_, focus_, wording_);
    tracer_.run([&](const Edit& edit) { record(edit); });
    std::erase_if(attempts, [&](const Attempt& attempt) { return !settle_early(attempt); });
    std::ranges::move(survey(program_, pipeline_, compiled_, focus_, wording_),
                      std::back_inserter(attempts));

    std::string text = verdict();
    if (attempts.empty()) return firings_ == 0 ? text + nothing_to_start_from() : text;
    for (const Group& group : nearest(attempts)) text += '\n' + word(group);
    return text;
  }

 private:
  /// Attempts that ended in the same way.
  using Group = std::vector<const Attempt*>;

  void record(const Edit& edit) {
    for (const NodeId node : edit.removed) removers_.emplace(node, edit.name);
    const bool in_focus = !focus_ || std::ranges::count(edit.removed, focus_) != 0;
    if (edit.name.data() == rule_.name.data() && in_focus) firings_ += edit.count;
  }

  /// The other rule or pass that removed a node of the attempt; empty if there is none.
  std::string_view rival_of(const Attempt& attempt) const {
    for (const NodeId node : attempt.nodes) {
      const auto remover = removers_.find(node);
      if (remover != removers_.end() && remover->second.data() != rule_.name.data())
        return remover->second;
    }
    return {};
  }

  /// Whether an attempt from before the run says something that none from after it will.
  bool settle_early(const Attempt& attempt) const {
    const auto remover = removers_.find(attempt.anchor);
    if (remover == removers_.end()) return attempt.fires() && !rival_of(attempt).empty();
    return remover->second.data() != rule_.name.data();
  }

  bool is_on() const { return std::ranges::count(pipeline_.catalog().chosen_rules(), &rule_) != 0; }

  std::string verdict() const {
    const std::string_view where = focus_ ? " there" : "";
    if (!is_on()) {
      return fmt::format("`{}` is switched off; `--enable {}` switches it on{}.\n", rule_.name,
                         rule_.name, rule_.approx ? ", unless `--exact` is given" : "");
    }
    if (firings_ == 0) return fmt::format("`{}` does not fire{}.\n", rule_.name, where);
    return fmt::format("`{}` fires{} {}.\n", rule_.name, where,
                       firings_ == 1 ? "once" : fmt::format("{} times", firings_));
  }

  std::string nothing_to_start_from() const {
    const std::vector<const Op*> wanted = producer_ops(rule_.pattern, compiled_.anchor).value();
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

  std::vector<Group> nearest(std::vector<Attempt>& attempts) const {
    constexpr std::size_t kMostShown = 4;
    std::ranges::stable_sort(attempts, std::greater(), &Attempt::progress);
    std::vector<Group> groups;
    std::map<std::string, std::size_t> positions;
    for (const Attempt& attempt : attempts) {
      const auto [position, is_new] = positions.try_emplace(kind_of(attempt), groups.size());
      if (is_new) groups.emplace_back();
      groups[position->second].push_back(&attempt);
    }
    groups.resize(std::min(groups.size(), kMostShown));
    return groups;
  }

  /// What attempts of one group share. Exported names differ only in their numbers.
  std::string kind_of(const Attempt& attempt) const {
    if (attempt.fires()) return std::string(rival_of(attempt));
    std::string message = attempt.obstacle.message;
    std::erase_if(message, [](char c) { return c == '_' || (c >= '0' && c <= '9'); });
    const dsl::Place& place = attempt.obstacle.place;
    return place.source->place(place.span) + message;
  }

  std::string word(const Group& group) {
    const Attempt& first = *group.front();
    const std::string_view rival = rival_of(first);
    Obstacle obstacle = first.obstacle;
    if (first.fires()) {
      obstacle = {rule_.place, rival.empty()
                                   ? "it would fire here"
                                   : fmt::format("it matches, but `{}` gets there first", rival)};
    } else if (!rival.empty()) {
      obstacle.details.push_back(fmt::format("`{}` then rewrites these nodes", rival));
    }
    const auto& [source, span] = obstacle.place;
    std::string text = fmt::format("{}: {}\n{}\n", source->place(span), obstacle.message,
                                   dsl::excerpt(*source, span));
    for (const std::string& detail : obstacle.details) text += fmt::format("  {}\n", detail);
    text += first.location;
    std::vector<std::string> others;
    for (std::size_t i = 1; i < std::min(group.size(), kMostNamed); ++i)
      others.push_back(wording_.name(group[i]->anchor));
    if (!others.empty()) text += fmt::format("  also  {}\n", first_of(others, group.size() - 1));
    return text;
  }

  Program& program_;
  const Pipeline& pipeline_;
  const dsl::Rule& rule_;
  CompiledRule compiled_;
  Tracer tracer_;
  Wording wording_;
  NodeId focus_;
  std::size_t firings_ = 0;
  // Names are told apart by address, since two sets may each have a rule of one name.
  std::unordered_map<NodeId, std::string_view> removers_;
};

}  // namespace

std::string explain_rule(Program& program, const Pipeline& pipeline, const std::string& rule,
                         const std::string& node) {
  return RuleExplainer(program, pipeline, rule_named(pipeline.catalog().library(), rule))
      .explain(node);
}

std::string explain_node(Program& program, const Pipeline& pipeline, const std::string& name) {
  Tracer tracer(program, pipeline);
  const NodeId node = node_named(program, tracer.printer(), name);
  std::string text;
  tracer.run([&](const Edit& edit) {
    if (std::ranges::count(edit.removed, node) != 0)
      text = fmt::format("`{}` is removed by `{}`.\n{}", name, edit.name, tracer.diff(edit));
  });
  if (!text.empty()) return text;
  return fmt::format("`{}` stays.\n{}", name,
                     Wording(program, tracer.printer()).locate("at", node));
}

}  // namespace reknit::engine
