#include <set>

#include <doctest/doctest.h>

#include "engine/pipeline/catalog.h"
#include "engine/tools/check/check.h"

namespace reknit::engine::check {
namespace {

void check_set(const std::string& set) {
  const Pipeline pipeline(Options{.enable = {set}});
  const Catalog& catalog = pipeline.catalog();
  for (const dsl::Rule& rule : catalog.library().rules) {
    if (rule.set != set) continue;
    const Verdict verdict = check_rule(pipeline, catalog.describe(rule), {});
    INFO(rule.name, ": ", verdict.text, "\n", verdict.counterexample);
    CHECK(verdict.kind ==
          (rule.decorators.lowering ? Verdict::Kind::Unchecked : Verdict::Kind::Passed));
    for (const std::string& warning : verdict.warnings) FAIL_CHECK(warning);
  }
}

TEST_CASE("every shipped rule passes, unless it is a lowering" * doctest::test_suite("shipped") *
          doctest::skip()) {
  std::set<std::string> sets;
  const Catalog all(Options(), Catalog::Extent::Whole);
  for (const dsl::Rule& rule : all.library().rules) sets.insert(rule.set);
  REQUIRE(sets.contains("split_cat"));
  for (const std::string& set : sets) check_set(set);
}

}  // namespace
}  // namespace reknit::engine::check
