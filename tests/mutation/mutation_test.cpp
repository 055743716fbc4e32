// Spoils the shipped rules one at a time. `check` must refute each mutant that `survivors`
// does not list, and none that it does.

#include <cstdlib>
#include <map>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "rules/shipped.h"
#include "tests/mutation/spoiled.h"

namespace reknit::mutation {
namespace {

using engine::check::Checker;
using reknit::Bounds;
using reknit::Verdict;

enum class Fate : std::uint8_t { Survives, Refuted, Idle, Rejected, Uncheckable };

/// Checks the rules that a mutant changes, until one is refuted.
Fate fate_of(const Files& files, std::size_t position, const Mutant& mutant, const Bounds& bounds,
             std::string& why) {
  const std::optional<Spoiled> spoiled = spoil(files, position, mutant);
  if (!spoiled) return Fate::Rejected;
  const Checker checker(*spoiled->library, {}, spoiled->load, bounds);
  Fate fate = Fate::Uncheckable;
  for (const dsl::Rule* rule : spoiled->changed) {
    const Verdict verdict = checker.check(*rule);
    why = fmt::format("`{}`: {}\n{}", rule->name, verdict.text, verdict.counterexample);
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
  const Files files = dsl::rule_files_of(engine::shipped_files());
  for (std::size_t position = 0; position < files.size(); ++position) {
    SUBCASE(files[position].source->path().c_str()) { judge_mutants_of(files, position); }
  }
}

TEST_CASE("each listed survivor is a mutant") {
  std::set<std::string> listed = listed_survivors();
  for (const dsl::RuleFile& file : dsl::rule_files_of(engine::shipped_files())) {
    for (const Mutant& mutant : mutants_of(file.source)) listed.erase(mutant.name);
  }
  for (const std::string& name : listed) FAIL_CHECK("is listed, and is no mutant:\n    ", name);
}

}  // namespace
}  // namespace reknit::mutation
