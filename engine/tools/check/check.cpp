#include "engine/tools/check/check.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "dsl/sema/module.h"
#include "engine/io/text/text.h"
#include "engine/pipeline/catalog.h"
#include "engine/support/spelling.h"
#include "engine/tools/check/firings.h"
#include "engine/tools/check/search.h"

namespace reknit::engine::check {
namespace {

std::string listed(const std::set<std::string>& names) {
  return fmt::format("`{}`", fmt::join(names, "`, `"));
}

std::string extent_of(const Tally& tally) {
  std::string text = counted(tally.instances, "instance");
  if (tally.settled > 0) text += fmt::format(" ({} for all values)", tally.settled);
  if (!tally.dtypes.empty()) {
    text += fmt::format(" up to rank {}, size {}", tally.rank, tally.size);
    if (tally.pieces > 1) text += fmt::format(", {} pieces", tally.pieces);
    text += fmt::format(", in {}", counted(tally.dtypes.size(), "dtype"));
    if (tally.dynamic > 0) text += fmt::format(", {} with dynamic sizes", tally.dynamic);
  }
  std::string skipped;
  const auto skip = [&](std::size_t count, std::string_view why) {
    if (count > 0)
      skipped += fmt::format("{} {} {}", skipped.empty() ? "; skipped" : ",", count, why);
  };
  skip(tally.other_type, "of another type");
  skip(tally.declined, "declined");
  skip(tally.unevaluated, "not computable");
  return text + skipped;
}

/// The ops of a pattern that no instance has, in any overload.
std::set<std::string> untried_ops(const dsl::Rule& rule, const Tally& tally) {
  std::set<std::string> names;
  dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
    const auto* call = constraint.as<dsl::CallOf>();
    for (std::size_t i = 0; call != nullptr && i < call->forms.size(); ++i) {
      if (!call->forms[i].op->is(Trait::ViewCopy)) names.insert(call->forms[i].op->base);
    }
  });
  for (const Op* op : tally.ops) names.erase(op->base);
  return names;
}

/// Of a search that found no counterexample.
Verdict verdict_of(const Search& search) {
  using enum Verdict::Kind;
  const Tally& tally = search.tally();
  const auto was_never_tried = [&](const auto& entry) { return !tally.ops.contains(entry.second); };
  const auto gap = std::ranges::find_if(tally.out_of_reach, was_never_tried);
  if (gap != tally.out_of_reach.end()) {
    if (tally.instances == 0) return {Unchecked, gap->first};
    return {Unchecked, fmt::format("{}; without it, {}", gap->first, extent_of(tally))};
  }
  const std::size_t declined = tally.other_type + tally.declined;
  const bool only_empty =
      tally.instances > 0 && tally.instances == tally.empty && tally.declined_elements;
  const bool only_declined = tally.instances == 0 && tally.unevaluated == 0 && declined > 0;
  if ((only_empty || only_declined) && !search.is_conclusive()) {
    return {Unchecked,
            fmt::format("too few graphs were tried: the gate declines {}, the first because {}",
                        counted(declined, "instance"), tally.decline)};
  }
  if (only_empty) {
    return {Wrong, fmt::format("it fires only on empty tensors: the gate declines all others, "
                               "the first because {}",
                               tally.decline)};
  }
  if (tally.instances > 0) return {Passed, extent_of(tally)};
  if (tally.unevaluated > 0) return {Unchecked, tally.obstacle};
  if (declined == 0) {
    if (tally.unmet == nullptr) return {Unchecked, "no instance was found"};
    return {Unchecked,
            fmt::format("no instance was found; none satisfied `{}`", tally.unmet->place.text())};
  }
  return {Wrong,
          fmt::format("it can never fire: the gate declines all {} instances, the first because {}",
                      declined, tally.decline)};
}

Verdict search_for_fault(Search& search, const dsl::Rule& rule, const dsl::Settings& settings) {
  std::optional<Counterexample> found = search.run();
  if (found) {
    std::string summary = summary_of(found->outcome);
    return {Verdict::Kind::Wrong, std::move(summary),
            write_case(rule, search.definitions(), std::move(*found), settings)};
  }
  Verdict verdict = verdict_of(search);
  verdict.instances = search.tally().instances;
  const std::set<std::string> untried = untried_ops(rule, search.tally());
  if (verdict.kind == Verdict::Kind::Passed && !untried.empty())
    verdict.text += "; none with " + listed(untried);
  return verdict;
}

const dsl::Module& module_of(const dsl::Rule& rule, const dsl::Library& library) {
  return **std::ranges::find(library.modules, rule.place.source,
                             [](const auto& module) { return module->file.source.get(); });
}

bool has_plain_inputs(const Graph& graph) {
  return std::ranges::all_of(graph.block(Graph::kMain).inputs, [&](ValueId input) {
    constexpr std::int64_t kMostElements = 1 << 22;
    const Type& type = graph.type(input);
    return type.is_tensor() && type.is_static() && is_ordinary(type.dtype) &&
           type.numel().value() <= kMostElements;
  });
}

std::unique_ptr<Program> example_of(const dsl::Rule& rule, const dsl::Library& library) {
  return read_graph(module_of(rule, library).file.source, *rule.example, library.custom_ops.all());
}

/// The fault that a rule's example shows, if it shows one.
std::optional<Verdict> run_example(const dsl::Library& library, const dsl::Rule& rule,
                                   const dsl::Settings& settings, std::uint64_t seed) {
  std::unique_ptr<Program> program = example_of(rule, library);
  const CompiledRule compiled(rule);
  const Definitions definitions(library.definitions);
  if (std::string why_not; !would_fire(compiled, *program, definitions, &why_not)) {
    return Verdict{Verdict::Kind::Wrong, "it does not fire on its example: " + why_not};
  }
  if (rule.decorators.lowering || !has_plain_inputs(program->graph)) return std::nullopt;
  Outcome outcome = Trial(definitions, compiled).run(*program, seed);
  if (!outcome.difference) return std::nullopt;
  std::string summary = "on its example, " + summary_of(outcome);
  return Verdict{Verdict::Kind::Wrong, std::move(summary),
                 write_case(rule, definitions, {std::move(program), std::move(outcome)}, settings)};
}

std::string describe_loop(const dsl::Rule& rule, std::span<const dsl::Rule* const> fired) {
  std::set<std::string> others;
  for (const dsl::Rule* other : fired) {
    if (other != &rule) others.insert(other->name);
  }
  return others.empty() ? fmt::format("`{}` fires on its own result without end", rule.name)
                        : fmt::format("`{}` loops with {}", rule.name, listed(others));
}

/// Runs all the rules of its phase on its example, and on some instances on which it would fire.
std::vector<std::string> warn_of_company(const dsl::Rule& rule, const dsl::Library& library,
                                         const Search& search, const RuleBook& company) {
  constexpr std::size_t kWitnesses = 200;
  const CompiledRule compiled(rule);
  const Definitions& definitions = search.definitions();
  std::vector<std::unique_ptr<Program>> witnesses;
  for (const Recipe& recipe : search.corpus().sample(kWitnesses))
    witnesses.push_back(search.program_of(recipe));
  if (rule.example != nullptr) witnesses.push_back(example_of(rule, library));

  std::set<std::string> rivals;
  bool fires = false;
  for (const std::unique_ptr<Program>& program : witnesses) {
    if (!would_fire(compiled, *program, definitions)) {
      hide_outputs(*program);
      if (!would_fire(compiled, *program, definitions)) continue;
    }
    const auto [fired, ended] = run_rules(company, *program, definitions);
    const std::span<const dsl::Rule* const> late = std::span(fired).subspan(fired.size() / 2);
    if (!ended && std::ranges::count(late, &rule) != 0) return {describe_loop(rule, late)};
    fires = fires || std::ranges::count(fired, &rule) != 0;
    if (!fired.empty()) rivals.insert(fired.front()->name);
  }
  if (fires || rivals.empty()) return {};
  return {fmt::format("`{}` is shadowed: on every instance tried, another rule came first: {}",
                      rule.name, listed(rivals))};
}

}  // namespace

Reload reloader(const Catalog& catalog) {
  return [&catalog](const dsl::Settings& settings) {
    const auto changed = std::make_shared<Catalog>(catalog.with_settings(settings));
    return std::shared_ptr<const dsl::Library>(changed, &changed->library());
  };
}

Verdict check_rule(const Pipeline& pipeline, const Stage::Rule& rule, const Bounds& bounds) {
  const Catalog& catalog = pipeline.catalog();
  const Options& options = catalog.options();
  const Checker checker(catalog.library(), {options.settings.begin(), options.settings.end()},
                        reloader(catalog), bounds);
  const dsl::Rule& subject = catalog.find(rule);
  return checker.check(subject,
                       catalog.runs(subject) ? &pipeline.book(subject.decorators.phase) : nullptr);
}

/// The same rule, loaded with `lowered` in place of the settings that the user gave.
Checker::Twin Checker::twin_of(const dsl::Rule& rule, dsl::Settings lowered) const {
  lowered.insert(settings_.begin(), settings_.end());
  const std::shared_ptr<const dsl::Library> library = reload_(lowered);
  const dsl::Rule& same = *std::ranges::find_if(library->rules, [&](const dsl::Rule& other) {
    return other.name == rule.name && other.place.source->path() == rule.place.source->path();
  });
  return {library, same, std::move(lowered)};
}

/// Small values for the options that keep a rule from matching small graphs.
dsl::Settings Checker::lowered_options(const dsl::Rule& rule) const {
  constexpr std::int64_t kSmall = 3;
  constexpr std::size_t kTrialTries = 200;
  dsl::Settings lowered;
  for (const auto& [name, entity] : module_of(rule, library_).entities) {
    if (entity.value.is(Datum::Kind::Int) && entity.value.as_int() > bounds_.max_size)
      lowered[entity.module->set + "." + name] = std::to_string(kSmall);
  }
  if (lowered.size() < 2) return lowered;
  // Lowering an upper limit would only cost instances.
  const auto yield_of = [&](const dsl::Settings& settings) {
    const Twin twin = twin_of(rule, settings);
    Bounds brief = bounds_;
    brief.tries = kTrialTries;
    Search search(*twin.library, twin.rule, brief);
    return search.run() ? kTrialTries : search.tally().instances;
  };
  std::size_t best = yield_of(lowered);
  for (const auto& entry : dsl::Settings(lowered)) {
    dsl::Settings fewer = lowered;
    fewer.erase(entry.first);
    if (const std::size_t yield = yield_of(fewer); yield >= best) {
      best = yield;
      lowered = std::move(fewer);
    }
  }
  return lowered;
}

/// It changes what a program means, so a brief search serves only to find loops.
Verdict Checker::check_lowering(const dsl::Rule& rule, const RuleBook* company) const {
  constexpr std::size_t kTries = 500;
  Verdict verdict =
      rule.example != nullptr
          ? Verdict{Verdict::Kind::Passed,
                    "fires on its example; no values are compared for `@lowering`"}
          : Verdict{Verdict::Kind::Unchecked, "`@lowering` changes what a program means"};
  if (company == nullptr) return verdict;
  Bounds brief = bounds_;
  brief.tries = kTries;
  Search search(library_, rule, brief);
  search.run();
  verdict.warnings = warn_of_company(rule, library_, search, *company);
  return verdict;
}

Verdict Checker::check(const dsl::Rule& rule, const RuleBook* company) const {
  const std::optional<Verdict> by_example =
      rule.example != nullptr ? run_example(library_, rule, settings_, bounds_.seed) : std::nullopt;
  if (rule.decorators.lowering) return by_example ? *by_example : check_lowering(rule, company);
  // What the search finds is smaller than an example, which is worth a brief look and no more.
  constexpr std::size_t kTriesAfterExample = 500;
  Bounds bounds = bounds_;
  if (by_example && bounds.tries == 0) bounds.tries = kTriesAfterExample;
  Search search(library_, rule, bounds);
  Verdict verdict = search_for_fault(search, rule, settings_);
  if (!verdict.counterexample.empty()) return verdict;
  if (by_example) return *by_example;

  if (dsl::Settings lowered = search.is_starved() ? lowered_options(rule) : dsl::Settings();
      !lowered.empty()) {
    std::string note;
    for (const auto& [name, value] : lowered)
      note += fmt::format("{} {}={}", note.empty() ? "; with" : ",", name, value);
    const Twin twin = twin_of(rule, std::move(lowered));
    Search second(*twin.library, twin.rule, bounds_);
    Verdict other = search_for_fault(second, twin.rule, twin.settings);
    other.text += note;
    if (!other.counterexample.empty()) return other;
    if (other.instances > verdict.instances) verdict = std::move(other);
  }
  if (company != nullptr) verdict.warnings = warn_of_company(rule, library_, search, *company);
  return verdict;
}

}  // namespace reknit::engine::check
