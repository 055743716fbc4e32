// The same mutants before the solver alone, without the check that `reknit prove` runs first.

#include <cmath>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "engine/tools/prove/prove.h"
#include "rules/shipped.h"
#include "tests/mutation/spoiled.h"
#include "tests/proofs/instances.h"

namespace reknit::mutation {
namespace {

using engine::prove::Prover;

/// A proof over the reals says nothing of NaN and the infinities.
bool is_beyond_reals(const engine::check::Difference& difference) {
  const auto is_finite = [&](const engine::Tensor& side) {
    const engine::Datum element = side.get(difference.element);
    return std::isfinite(element.to_double());
  };
  return !difference.raised && difference.before->sizes() == difference.after->sizes() &&
         !(is_finite(*difference.before) && is_finite(*difference.after));
}

/// Whether `check` refutes the rule within bounds that are quick to prove for.
bool expect_unproved_if_refuted(const Spoiled& spoiled, const dsl::Rule& rule) {
  const auto found =
      engine::check::Search(*spoiled.library, rule, {.tries = 1000, .max_rank = 2}).run();
  if (!found || (rule.decorators.approx && is_beyond_reals(*found->outcome.difference)))
    return false;
  const ProofBounds bounds = engine::prove::bounds_of(found->program->graph);
  if (bounds.max_rank > 2 || bounds.max_pieces > 3) return false;
  CHECK_MESSAGE(Prover(*spoiled.library, {}, bounds).prove(rule).kind != Proof::Kind::Proved,
                rule.name, ": ", engine::check::summary_of(found->outcome));
  return true;
}

TEST_CASE("no mutant that check refutes is proved") {
  const Files files = dsl::rule_files_of(engine::shipped_files());
  const std::set<std::string> survivors = listed_survivors();
  for (std::size_t position = 0; position < files.size(); ++position) {
    SUBCASE(files[position].source->path().c_str()) {
      int refuted = 0;
      for (const Mutant& mutant : mutants_of(files[position].source)) {
        INFO(mutant.name);
        const std::optional<Spoiled> spoiled = spoil(files, position, mutant);
        if (!spoiled || survivors.contains(mutant.name)) continue;
        const auto is_refuted = [&](const dsl::Rule* rule) {
          return expect_unproved_if_refuted(*spoiled, *rule);
        };
        refuted += std::ranges::any_of(spoiled->changed, is_refuted) ? 1 : 0;
      }
      fmt::print("{}: {} refuted and unproved\n", files[position].source->path(), refuted);
    }
  }
}

bool is_proved(const std::optional<Spoiled>& spoiled) {
  if (!spoiled) return false;
  const Prover prover(*spoiled->library, {}, {.max_rank = 2});
  return !spoiled->changed.empty() &&
         std::ranges::all_of(spoiled->changed, [&](const dsl::Rule* rule) {
           return prover.prove(*rule).kind == Proof::Kind::Proved;
         });
}

TEST_CASE("the survivors that are listed as proved are") {
  const Files files = dsl::rule_files_of(engine::shipped_files());
  const std::set<std::string> proved = survivors_in("proved.txt");
  for (std::size_t position = 0; position < files.size(); ++position) {
    SUBCASE(files[position].source->path().c_str()) {
      for (const Mutant& mutant : mutants_of(files[position].source)) {
        if (proved.contains(mutant.name))
          CHECK_MESSAGE(is_proved(spoil(files, position, mutant)), mutant.name);
      }
    }
  }
}

}  // namespace
}  // namespace reknit::mutation
