#include "engine/tools/cases/judge.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "engine/graph/integrity.h"
#include "engine/io/text/text.h"
#include "engine/pipeline/declared_ops.h"
#include "engine/pipeline/pipeline.h"
#include "engine/rewrite/rule_runner.h"
#include "engine/tools/cases/behaviour.h"
#include "engine/tools/cases/execution.h"
#include "engine/tools/explain/survey.h"
#include "reknit/error.h"

namespace reknit::engine::cases {
namespace {

using Kind = Ending::Kind;

std::string as_lines(const std::string& text) { return text.ends_with('\n') ? text : text + '\n'; }

template <class Texts>
bool mentions(const Texts& texts, const std::string& part) {
  return std::ranges::any_of(
      texts, [&](const std::string& text) { return text.find(part) != std::string::npos; });
}

template <class Texts>
std::string listed(const Texts& texts) {
  std::string list;
  for (const std::string& text : texts) list += "\n  " + text;
  return list.empty() ? " nothing" : list;
}

/// One run of one case.
class Trial {
 public:
  Trial(const Case& item, Judgement& judgement)
      : case_(item), judgement_(judgement), pipeline_(*judgement.pipeline) {}

  /// `original` is null if the case has no graph.
  void run(Program* original) {
    std::string warnings;
    // A warning in a loaded file is no fault of a case that is about something else.
    const bool is_about_warnings = case_.graph.empty() || case_.ending.kind == Kind::Warning;
    for (const dsl::Diagnostic& warning : pipeline_.catalog().library().diagnostics.all()) {
      if (is_about_warnings || warning.source->path() == kRulesName)
        warnings += as_lines(dsl::render(warning));
    }
    if (!case_.graph.empty() || warnings.empty()) rewrite(original);
    if (!warnings.empty()) judgement_.ending = {Kind::Warning, warnings};
  }

 private:
  void fault(std::string text) { judgement_.faults.push_back(std::move(text)); }

  void rewrite(Program* original) {
    if (original == nullptr) return fault("the rules load, and there is no graph to run them on");
    for (const std::string& flaw : verify_thoroughly(*original))
      fault("the input is faulty: " + flaw);
    if (!judgement_.faults.empty()) return;

    // The last bits of what is folded from seeded weights may differ between machines.
    const PrintOptions style =
        case_.seeds_weights ? PrintOptions{.max_elements = 0} : PrintOptions();
    program_ = program_of(case_);
    report_ = pipeline_.run(*program_);
    judgement_.fired = report_.fired;
    const std::string text = print_graph(*program_, style);
    judgement_.ending =
        report_.fired.empty() ? Ending{Kind::Unchanged} : Ending{Kind::Becomes, as_lines(text)};
    adopt_declared_ops(*original, pipeline_.catalog().library().custom_ops.all());
    if (report_.fired.empty() && text != print_graph(*original, style))
      fault("nothing fired, and yet the graph changed:\n" + text);
    if (!fired_any(&dsl::Decorators::lowering)) check_promise(*original);
    if (!fired_any(std::not_fn(&dsl::Decorators::comes_to_rest))) {
      for (const auto& [name, count] : pipeline_.run(*program_).fired)
        fault(fmt::format("a second run fires `{}`", name));
    }
    check_claims();
  }

  bool fired_any(const auto& holds) const {
    return std::ranges::any_of(pipeline_.catalog().chosen_rules(), [&](const dsl::Rule* rule) {
      return std::invoke(holds, rule->decorators) && report_.fired.contains(rule->name);
    });
  }

  double stated_tolerance() const {
    double most = 0;
    for (const dsl::Rule* rule : pipeline_.catalog().chosen_rules()) {
      if (report_.fired.contains(rule->name)) most = std::max(most, rule->decorators.tolerance);
    }
    return most;
  }

  void check_promise(const Program& original) {
    for (const std::string& flaw : verify_thoroughly(*program_))
      fault("the result is faulty: " + flaw);
    const Comparison comparison = compare_behaviour(
        original, *program_, pipeline_.definitions(),
        {.rounding = fired_any(&dsl::Decorators::approx) || report_.fired.contains("fold"),
         .strides = case_.options.relax_strides,
         .tolerance = stated_tolerance()});
    for (const std::string& each : comparison.differences) fault(each);
    judgement_.uncompared = comparison.obstacle;
  }

  bool runs(const std::string& name) const {
    const Catalog& catalog = pipeline_.catalog();
    return catalog.runs(name) ||
           std::ranges::count(catalog.chosen_rules(), name, &dsl::Rule::name) != 0;
  }

  void check_claims() {
    std::vector<std::string> fired;
    fired.reserve(report_.fired.size());
    for (const auto& [name, count] : report_.fired) fired.push_back(name);
    for (const std::string& name : case_.fires) {
      if (report_.fired.contains(name)) continue;
      if (!runs(name)) {
        fault(fmt::format("`{}` does not run in this case, so it cannot fire", name));
        continue;
      }
      fault(fmt::format("`{}` did not fire; fired:{}\nit is stopped by:{}", name, listed(fired),
                        listed(obstacles(name).reasons)));
    }
    for (const Abstention& miss : case_.misses) check_miss(miss);

    std::vector<std::string> said = report_.notes;
    said.insert(said.end(), report_.warnings.begin(), report_.warnings.end());
    for (const std::string& part : case_.says) {
      if (!mentions(said, part))
        fault(fmt::format("`{}` is not said; said:{}", part, listed(said)));
    }
  }

  void check_miss(const Abstention& miss) {
    if (report_.fired.contains(miss.name)) return fault(fmt::format("`{}` fired", miss.name));
    if (!runs(miss.name)) {
      return fault(fmt::format("`{}` does not run in this case, so it cannot miss", miss.name));
    }
    const Obstacles found = obstacles(miss.name);
    if (miss.because.empty()) return;
    if (!mentions(found.reasons, miss.because)) {
      fault(fmt::format("`{}` does not miss because {}; it is stopped by:{}", miss.name,
                        miss.because, listed(found.reasons)));
    }
    for (const auto& [place, line] : found.guards) {
      if (line.find(miss.because) != std::string::npos) judgement_.failed_guards.push_back(place);
    }
  }

  /// What keeps a rule from firing on the result.
  struct Obstacles {
    std::set<std::string> reasons;  // The text of a condition, or the gate's words.
    std::vector<std::pair<dsl::Place, std::string>> guards;  // Each with its line.
  };

  Obstacles obstacles(const std::string& name) {
    Obstacles found;
    const std::vector<const dsl::Rule*>& rules = pipeline_.catalog().chosen_rules();
    const auto named = std::ranges::find(rules, name, &dsl::Rule::name);
    if (named == rules.end()) return found;
    const CompiledRule rule(**named);
    const Graph& graph = program_->graph;
    const auto note_miss = [&](const Miss& miss) {
      if (miss.kind != Miss::Kind::Guard && miss.kind != Miss::Kind::Value) return;
      const auto& [source, span] = miss.constraint->place;
      const std::string line(source->text(source->line_around(span)));
      found.reasons.insert(line);
      found.guards.emplace_back(miss.constraint->place, line);
    };
    const auto note_decline = [&](const Decline& decline) {
      found.reasons.insert(describe(decline, graph));
    };
    const Matcher::MissObserver on_miss = note_miss;
    const RuleRunner::DeclineObserver on_decline = note_decline;
    const DeclaredCalls declared_calls(*program_, pipeline_.catalog().library().custom_ops.all());
    Rewriter rewriter(*program_, dry_run_options(pipeline_));
    RuleRunner runner(rewriter);
    runner.matcher().observe_misses(&on_miss);
    runner.observe_declines(&on_decline);
    // The index and the worklist play no part here, so this checks them too.
    for (const BlockId block : graph.live_blocks()) {
      for (const NodeId node : graph.nodes(block)) {
        if (!graph.is_call(node) || !runner.fire(rule, node)) continue;
        // Its phase may be over, or it may have had its one turn.
        if (pipeline_.has_phases() || rule.rule().decorators.once) return found;
        fault(fmt::format("`{}` can still fire on the result", name));
        return found;
      }
    }
    return found;
  }

  const Case& case_;
  Judgement& judgement_;
  const Pipeline& pipeline_;
  std::unique_ptr<Program> program_;
  Report report_;
};

}  // namespace

std::unique_ptr<Program> program_of(const Case& item) {
  std::unique_ptr<Program> program =
      read_graph(std::make_shared<dsl::Source>(std::string(kGraphName), item.graph));
  if (item.seeds_weights) seed_weights(*program);
  return program;
}

Judgement judge(const Case& item, const dsl::Host& host) {
  Judgement judgement;
  bool is_loaded = false;
  try {
    judgement.pipeline =
        std::make_shared<Pipeline>(Catalog(item.options, Catalog::Extent::Needed, host));
    const std::unique_ptr<Program> original = item.graph.empty() ? nullptr : program_of(item);
    is_loaded = true;
    Trial(item, judgement).run(original.get());
  } catch (const Error& error) {
    judgement.ending = {Kind::Error, as_lines(error.what())};
    if (!is_loaded) judgement.mistake = error;
    if (!item.fires.empty() || !item.misses.empty() || !item.says.empty())
      judgement.faults.emplace_back("an error kept the case's claims from being checked");
  }
  return judgement;
}

Ending refreshed_ending(const Case& item, const Judgement& judgement) {
  const Ending& written = item.ending;
  const Kind found = judgement.ending.kind;
  const bool is_graph = found == Kind::Becomes || found == Kind::Unchanged;
  const bool allowed = written.kind == found ? found == Kind::Becomes || written.text.empty()
                                             : written.kind == Kind::Unwritten && is_graph;
  return allowed && judgement.faults.empty() ? judgement.ending : written;
}

}  // namespace reknit::engine::cases
