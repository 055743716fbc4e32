// The runner itself: it must notice what it promises to notice.

#include <doctest/doctest.h>

#include "tests/regression/coverage.h"

namespace reknit::regression {
namespace {

/// A case of one rule, with `claims`, on a graph that returns `result`.
Case case_of(const std::string& rule, const std::string& claims, const std::string& result) {
  const std::string text = "== a case\nonly: rules\nrules:\n" + rule + claims +
                           "\ngraph main(x: float32[4], i: int32[4]):\n    return " + result + '\n';
  return parse_cases("test.cases", text).cases.front();
}

constexpr const char* kGuardedRule = R"(    rule twice:
        match: y = neg(neg(x))
        where:
            rank = x.ndim
            rank == 1
            index([float32], x.dtype) == 0
        rewrite: y = x
)";

std::vector<std::string> gaps_left_by(const std::vector<Case>& cases) {
  Coverage coverage;
  for (const Case& item : cases) coverage.add(item, judge(item));
  const std::string text = case_of(kGuardedRule, "", "x").options.rule_texts.front().text;
  const dsl::RuleFile file{std::make_shared<dsl::Source>("rules", text), "rules"};
  return coverage.gaps(*dsl::load_rules({&file, 1}));
}

TEST_CASE("coverage names each rule without a case and each guard without a near miss") {
  const Case hit = case_of(kGuardedRule, "fires: twice", "relu(neg(neg(x)))");
  const Case matrix =
      case_of(kGuardedRule, "misses: twice because rank == 1", "neg(neg(view(x, [2, 2])))");
  const Case integers = case_of(kGuardedRule, "misses: twice because index", "neg(neg(i))");
  const Case unexplained = case_of(kGuardedRule, "misses: twice", "neg(neg(i))");
  using Gaps = std::vector<std::string>;

  CHECK(gaps_left_by({hit, matrix, integers}).empty());
  CHECK(gaps_left_by({matrix, integers}) ==
        Gaps{"rules:1:6: no case with comparable values says `fires: twice`"});
  CHECK(gaps_left_by({hit, integers}) ==
        Gaps{"rules:5:9: no case says `misses: twice because rank == 1`"});
  CHECK(gaps_left_by({hit, matrix, unexplained}).size() == 1);
}

TEST_CASE("a rule that changes values is a fault, which a refresh does not accept") {
  const Case item = case_of(R"(    rule wrong:
        match:   y = abs(x)
        rewrite: y = relu(x)
)",
                            "fires: wrong", "abs(x)");
  const Verdict verdict = judge(item);
  CHECK(!verdict.faults.empty());
  CHECK(refreshed_ending(item, verdict) == item.ending);
}

TEST_CASE("a false claim is a fault") {
  CHECK(judge(case_of(kGuardedRule, "misses: twice because index", "neg(neg(i))")).faults.empty());
  for (const char* claim : {"fires: twice", "misses: twice because rank == 1", "says: anything"}) {
    CAPTURE(claim);
    CHECK(judge(case_of(kGuardedRule, claim, "neg(neg(i))")).faults.size() == 1);
  }
  CHECK(judge(case_of(kGuardedRule, "misses: twice", "relu(neg(neg(x)))")).faults.size() == 1);
}

}  // namespace
}  // namespace reknit::regression
