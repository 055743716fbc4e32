#include "tests/regression/judge.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "engine/io/text/text.h"
#include "engine/pipeline/pipeline.h"
#include "engine/rewrite/rule_runner.h"
#include "reknit/error.h"
#include "tests/regression/behaviour.h"
#include "tests/support/integrity.h"
#include <functional>

namespace reknit::regression {
namespace {

using Kind = Ending::Kind;

std::unique_ptr<engine::Program> parse_graph(const std::string& text) {
  return engine::read_graph(std::make_shared<dsl::Source>("graph", text));
}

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
  Trial(const Case& item, Verdict& verdict)
      : case_(item), verdict_(verdict), pipeline_(item.options) {}

  void run() {
    std::string warnings;
    for (const dsl::Diagnostic& warning : pipeline_.catalog().library().diagnostics.all()) {
      warnings += as_lines(dsl::render(warning));
    }
    if (!case_.graph.empty() || warnings.empty()) rewrite();
    if (!warnings.empty()) verdict_.ending = {Kind::Warning, warnings};
  }

 private:
  void fault(std::string text) { verdict_.faults.push_back(std::move(text)); }

  void rewrite() {
    if (case_.graph.empty()) return fault("the rules load, and there is no graph to run them on");
    const auto original = parse_graph(case_.graph);
    for (const std::string& flaw : verify_thoroughly(*original))
      fault("the input is faulty: " + flaw);
    if (!verdict_.faults.empty()) return;

    program_ = parse_graph(case_.graph);
    report_ = pipeline_.run(*program_);
    const std::string text = print_graph(*program_);
    verdict_.ending =
        report_.fired.empty() ? Ending{Kind::Unchanged} : Ending{Kind::Becomes, as_lines(text)};
    if (report_.fired.empty() && text != print_graph(*original)) {
      fault("nothing fired, and yet the graph changed:\n" + text);
    }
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

  void check_promise(const engine::Program& original) {
    for (const std::string& flaw : verify_thoroughly(*program_))
      fault("the result is faulty: " + flaw);
    const Comparison comparison = compare_behaviour(
        original, *program_,
        {.rounding = fired_any(&dsl::Decorators::approx) || report_.fired.contains("fold"),
         .strides = case_.options.relax_strides, .tolerance = stated_tolerance()});
    for (const std::string& each : comparison.differences) fault(each);
    verdict_.values = comparison.complete ? Verdict::Values::Compared : Verdict::Values::Incomplete;
  }

  void check_claims() {
    std::vector<std::string> fired;
    fired.reserve(report_.fired.size());
    for (const auto& [name, count] : report_.fired) fired.push_back(name);
    for (const std::string& name : case_.fires) {
      if (report_.fired.contains(name)) continue;
      fault(fmt::format("`{}` did not fire; fired:{}\nit is stopped by:{}", name, listed(fired),
                        listed(obstacles(name).reasons)));
    }
    for (const Miss& miss : case_.misses) check_miss(miss);

    std::vector<std::string> said = report_.notes;
    said.insert(said.end(), report_.warnings.begin(), report_.warnings.end());
    for (const std::string& part : case_.says) {
      if (!mentions(said, part))
        fault(fmt::format("`{}` is not said; said:{}", part, listed(said)));
    }
  }

  void check_miss(const Miss& miss) {
    if (report_.fired.contains(miss.name)) return fault(fmt::format("`{}` fired", miss.name));
    if (std::ranges::count(pipeline_.catalog().chosen_rules(), miss.name, &dsl::Rule::name) == 0 &&
        !pipeline_.catalog().runs(miss.name)) {
      return fault(fmt::format("`{}` does not run in this case, so it cannot miss", miss.name));
    }
    const Obstacles found = obstacles(miss.name);
    if (miss.because.empty()) return;
    if (!mentions(found.reasons, miss.because)) {
      fault(fmt::format("`{}` does not miss because {}; it is stopped by:{}", miss.name,
                        miss.because, listed(found.reasons)));
    }
    for (const auto& [place, line] : found.guards) {
      if (line.find(miss.because) != std::string::npos) verdict_.failed_guards.insert(place);
    }
  }

  /// What keeps a rule from firing on the result.
  struct Obstacles {
    std::set<std::string> reasons;              // The text of a condition, or the gate's words.
    std::map<std::string, std::string> guards;  // The lines of the conditions, by place.
  };

  Obstacles obstacles(const std::string& name) {
    Obstacles found;
    const std::vector<const dsl::Rule*>& rules = pipeline_.catalog().chosen_rules();
    const auto named = std::ranges::find(rules, name, &dsl::Rule::name);
    if (named == rules.end()) return found;
    const engine::CompiledRule rule(**named);
    const engine::Graph& graph = program_->graph;
    const auto note_miss = [&](const engine::Miss& miss) {
      if (miss.kind != engine::Miss::Kind::Guard && miss.kind != engine::Miss::Kind::Value) return;
      const auto& [source, span] = miss.constraint->place;
      const std::string line(source->text(source->line_around(span)));
      found.reasons.insert(line);
      found.guards[source->place(span)] = line;
    };
    const auto note_decline = [&](const engine::Decline& decline) {
      found.reasons.insert(describe(decline, graph));
    };
    const engine::Matcher::MissObserver on_miss = note_miss;
    const engine::RuleRunner::DeclineObserver on_decline = note_decline;
    engine::Rewriter rewriter(*program_, pipeline_.rewriter_options());
    engine::RuleRunner runner(rewriter);
    runner.matcher().observe_misses(&on_miss);
    runner.observe_declines(&on_decline);
    // The index and the worklist play no part here, so this checks them too.
    for (const engine::BlockId block : graph.live_blocks()) {
      for (const engine::NodeId node : graph.nodes(block)) {
        if (!graph.is_call(node) || !runner.fire(rule, node)) continue;
        fault(fmt::format("`{}` can still fire on the result", name));
        return found;
      }
    }
    return found;
  }

  const Case& case_;
  Verdict& verdict_;
  engine::Pipeline pipeline_;
  std::unique_ptr<engine::Program> program_;
  Report report_;
};

}  // namespace

Verdict judge(const Case& item) {
  Verdict verdict;
  try {
    Trial(item, verdict).run();
  } catch (const Error& error) {
    verdict.ending = {Kind::Error, as_lines(error.what())};
    if (!item.fires.empty() || !item.misses.empty() || !item.says.empty()) {
      verdict.faults.emplace_back("an error kept the case's claims from being checked");
    }
  }
  return verdict;
}

Ending refreshed_ending(const Case& item, const Verdict& verdict) {
  const Ending& written = item.ending;
  const Kind found = verdict.ending.kind;
  const bool is_graph = found == Kind::Becomes || found == Kind::Unchanged;
  const bool allowed = written.kind == found ? found == Kind::Becomes || written.text.empty()
                                             : written.kind == Kind::Unwritten && is_graph;
  return allowed && verdict.faults.empty() ? verdict.ending : written;
}

std::string difference(const std::string& expected, const std::string& found) {
  const std::vector<std::string> a = lines_of(expected);
  const std::vector<std::string> b = lines_of(found);
  // The length of the longest common subsequence of each two tails.
  std::vector common(a.size() + 1, std::vector<int>(b.size() + 1));
  for (std::size_t i = a.size(); i-- > 0;) {
    for (std::size_t j = b.size(); j-- > 0;) {
      common[i][j] =
          a[i] == b[j] ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    }
  }
  std::string text;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    if (i < a.size() && j < b.size() && a[i] == b[j]) {
      text += "  " + a[i++] + '\n';
      ++j;
    } else if (j == b.size() || (i < a.size() && common[i + 1][j] >= common[i][j + 1])) {
      text += "- " + a[i++] + '\n';
    } else {
      text += "+ " + b[j++] + '\n';
    }
  }
  return text;
}

}  // namespace reknit::regression
