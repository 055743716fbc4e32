// The fuzzers' targets, on a fixed series of mutants.

#include <algorithm>

#include <doctest/doctest.h>

#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"

namespace reknit::fuzz {
namespace {

void run_mutants(std::string_view name, std::uint32_t count) {
  const Target& target = *std::ranges::find(targets(), name, &Target::name);
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) {
    CAPTURE(seed);
    REQUIRE(target.run(seed));
  }
  std::uint32_t accepted = 0;
  for (std::uint32_t round = 0; round < count; ++round) {
    const std::string mutant = Mutator(seeds, round).mutate(seeds[round % seeds.size()]);
    CAPTURE(mutant);
    REQUIRE_NOTHROW(accepted += target.run(mutant) ? 1 : 0);
  }
  // Mutants that were all refused, or all harmless, would show little.
  CHECK(accepted > count / 50);
  CHECK(accepted < count - (count / 50));
}

TEST_CASE("mutants of rules") { run_mutants("rules", 600); }
TEST_CASE("mutants of graphs") { run_mutants("graph", 1500); }
TEST_CASE("mutants of zips") { run_mutants("zip", 5000); }
TEST_CASE("mutants of archives") { run_mutants("archive", 1000); }

}  // namespace
}  // namespace reknit::fuzz
