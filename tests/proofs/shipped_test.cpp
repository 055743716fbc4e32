// The shipped rules are proved, but for those that the manual lists.

#include <fstream>
#include <regex>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "engine/pipeline/catalog.h"
#include "engine/tools/prove/prove.h"
#include "tests/proofs/instances.h"

namespace reknit::engine::prove {
namespace {

/// The names in the first column of the manual's last table.
std::set<std::string> listed_as_unproved() {
  std::ifstream file(REKNIT_SOURCE_DIR "/docs/proving.md");
  const std::string manual(std::istreambuf_iterator<char>(file), {});
  const std::string table = manual.substr(manual.find("## The shipped rules"));
  const std::regex row(R"(\n\| (`[^|]*)\|)");
  const std::regex name(R"(`(\w+)`)");
  std::set<std::string> names;
  for (std::sregex_iterator i(table.begin(), table.end(), row), end; i != end; ++i) {
    const std::string cell = (*i)[1];
    names.insert(std::sregex_token_iterator(cell.begin(), cell.end(), name, 1), {});
  }
  return names;
}

std::vector<const dsl::Rule*> unlisted_rules(const Catalog& catalog) {
  std::set<std::string> listed = listed_as_unproved();
  std::vector<const dsl::Rule*> rules;
  for (const dsl::Rule& rule : catalog.library().rules) {
    if (listed.erase(rule.name) == 0) rules.push_back(&rule);
  }
  for (const std::string& name : listed) FAIL_CHECK("the manual lists `", name, "`, which is none");
  return rules;
}

TEST_CASE("each instance that check finds falls into a case of a proof up to rank 2" *
          doctest::test_suite("shipped") * doctest::skip()) {
  const Catalog catalog(Options{});
  const ProofBounds bounds{.max_rank = 2};
  const Prover prover(catalog.library(), {}, bounds);
  std::size_t instances = 0;
  for (const dsl::Rule* rule : unlisted_rules(catalog)) {
    Instances found(catalog.library(), *rule, bounds);
    const auto strike_out = [&](Case& each, Walk& walk, Solver& solver) {
      found.strike_out(each, walk, solver);
    };
    const CaseObserver observer(strike_out);
    instances += found.count();
    const Proof proof = prover.prove(*rule, &observer);
    INFO(rule->name, ": ", proof.text, "\n", proof.counterexample);
    // Some ops take no tensor of so low a rank.
    CHECK((proof.kind == Proof::Kind::Proved || proof.text.starts_with("no instance")));
    CHECK_MESSAGE(found.count() == 0, "no case holds\n", found.first());
  }
  fmt::print("{} instances\n", instances);
  CHECK(instances > 1000);
}

TEST_CASE("the shipped rules are proved up to rank 3" * doctest::skip()) {
  const Pipeline pipeline{Options()};
  const Catalog& catalog = pipeline.for_tools().catalog();
  std::vector<Stage::Rule> rules;
  for (const dsl::Rule* rule : unlisted_rules(catalog)) rules.push_back(catalog.describe(*rule));
  prove_rules(pipeline.for_tools(), rules, {}, [](const Stage::Rule& rule, const Proof& proof) {
    fmt::print("{}: {}\n", rule.name, proof.text);
    CHECK(proof.kind == Proof::Kind::Proved);
  });
}

}  // namespace
}  // namespace reknit::engine::prove
