// Spoils the shipped rules one at a time. `check` must refute each mutant that `survivors`
// does not list, and none that it does.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "engine/tools/check/check.h"
#include "reknit/error.h"
#include "rules/shipped.h"
#include "tests/mutation/mutants.h"

namespace reknit::mutation {
namespace {

using engine::check::Checker;
using reknit::Bounds;
using reknit::Verdict;
using Files = std::vector<dsl::RuleFile>;

Files shipped_rule_files() {
  Files files;
  for (const engine::ShippedFile& file : engine::shipped_files()) {
    files.push_back({std::make_shared<dsl::Source>(std::string(file.path), std::string(file.text)),
                     std::string(file.set)});
  }
  return files;
}

/// The indented lines of the files in `survivors`. Each must stand under a reason.
std::set<std::string> listed_survivors() {
  std::set<std::string> names;
  for (const auto& entry :
       std::filesystem::directory_iterator(REKNIT_SOURCE_DIR "/tests/mutation/survivors")) {
    std::ifstream file(entry.path());
    bool has_reason = false;
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with("    ")) {
        CHECK_MESSAGE(has_reason, "there is no reason for", line);
        names.insert(line.substr(4));
      } else {
        has_reason = !line.empty() && !line.starts_with('#');
      }
    }
  }
  return names;
}

/// Whether a rule has a part that is written within `span` of `source`. Helpers are inlined, so
/// their parts count.
class Dependence {
 public:
  Dependence(const dsl::Source& source, dsl::Span span) : source_(source), span_(span) {}

  bool of(const dsl::Rule& rule) const {
    bool found = of(rule.place) || of(rule.rewrite);
    dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
      const auto* guard = constraint.as<dsl::Guard>();
      const auto* computed = constraint.as<dsl::ValueOf>();
      found = found || of(constraint.place) || (guard != nullptr && of(guard->condition)) ||
              (computed != nullptr && of(computed->value));
    });
    return found;
  }

 private:
  bool of(const dsl::Place& place) const {
    return place.source == &source_ && span_.begin <= place.span.begin &&
           place.span.begin < span_.end;
  }
  bool of(const dsl::Expr& expr) const {
    return of(expr.place) || std::ranges::any_of(expr.operands, [&](const dsl::Expr& operand) {
             return of(operand);
           });
  }

  const dsl::Source& source_;
  dsl::Span span_;
};

enum class Fate : std::uint8_t { Survives, Refuted, Idle, Rejected, Uncheckable };

/// Checks the rules that a mutant changes, until one is refuted.
Fate fate_of(Files files, std::size_t position, const Mutant& mutant, const Bounds& bounds,
             std::string& why) {
  const auto source = std::make_shared<dsl::Source>(files[position].source->path(), mutant.text);
  files[position].source = source;
  // Loading is much of the work, and a file without imports depends on no other.
  Files affected;
  std::ranges::copy_if(files, std::back_inserter(affected), [&](const dsl::RuleFile& file) {
    return file.source == source || file.source->text().find("\nimport ") != std::string::npos;
  });
  const auto load = [&](const dsl::Settings& settings) -> std::shared_ptr<const dsl::Library> {
    auto library = dsl::load_rules(affected, files, settings);
    library->diagnostics.throw_if_errors();
    return library;
  };
  std::shared_ptr<const dsl::Library> library;
  try {
    library = load({});
  } catch (const Error&) {
    return Fate::Rejected;
  }
  const Dependence dependence(*source, mutant.span);
  const Checker checker(*library, {}, load, bounds);
  Fate fate = Fate::Uncheckable;
  for (const dsl::Rule& rule : library->rules) {
    if (rule.decorators.lowering || !dependence.of(rule)) continue;
    const Verdict verdict = checker.check(rule);
    why = fmt::format("`{}`: {}\n{}", rule.name, verdict.text, verdict.counterexample);
    if (verdict.kind == Verdict::Kind::Wrong)
      return verdict.counterexample.empty() ? Fate::Idle : Fate::Refuted;
    fate = Fate::Survives;
  }
  return fate;
}

constexpr std::size_t kBriefTries = 300;

/// A listed survivor uses up all its tries, so it gets few unless more are asked for.
Bounds bounds_for_survivors() {
  const char* tries = std::getenv("REKNIT_SURVIVOR_TRIES");  // NOLINT(concurrency-mt-unsafe)
  return {.tries = tries != nullptr ? std::stoul(tries) : kBriefTries};
}

void judge_mutants_of(const Files& files, std::size_t position) {
  // Any change to the search deals its chances anew, and a few faults take some luck.
  constexpr std::uint64_t kSeeds = 8;
  const std::set<std::string> listed = listed_survivors();
  std::map<Fate, int> counts;
  for (const Mutant& mutant : mutants_of(files[position].source)) {
    const bool is_listed = listed.contains(mutant.name);
    std::string why;
    Fate fate =
        fate_of(files, position, mutant, is_listed ? bounds_for_survivors() : Bounds(), why);
    for (std::uint64_t seed = 1; seed < kSeeds && fate == Fate::Survives && !is_listed; ++seed) {
      fate = fate_of(files, position, mutant, {.seed = seed}, why);
      if (fate == Fate::Refuted) fmt::print("refuted only with seed {}: {}\n", seed, mutant.name);
    }
    // A brief search may miss the few graphs on which a survivor fires.
    if (is_listed && fate == Fate::Idle && bounds_for_survivors().tries <= kBriefTries)
      fate = Fate::Survives;
    ++counts[fate];
    if (is_listed == (fate == Fate::Survives)) continue;
    const char* fault =
        is_listed ? "is listed, and does not survive" : "survives, and is not listed";
    FAIL_CHECK(fmt::format("{}:\n    {}\n{}", fault, mutant.name, why));
  }
  fmt::print("{}: {} refuted, {} never fire, {} rejected at load, {} listed\n",
             files[position].source->path(), counts[Fate::Refuted], counts[Fate::Idle],
             counts[Fate::Rejected], counts[Fate::Survives]);
}

TEST_CASE("check refutes every mutant of a shipped rule that is not listed") {
  const Files files = shipped_rule_files();
  for (std::size_t position = 0; position < files.size(); ++position) {
    SUBCASE(files[position].source->path().c_str()) { judge_mutants_of(files, position); }
  }
}

TEST_CASE("each listed survivor is a mutant") {
  std::set<std::string> listed = listed_survivors();
  for (const dsl::RuleFile& file : shipped_rule_files()) {
    for (const Mutant& mutant : mutants_of(file.source)) listed.erase(mutant.name);
  }
  for (const std::string& name : listed) FAIL_CHECK("is listed, and is no mutant:\n    ", name);
}

}  // namespace
}  // namespace reknit::mutation
