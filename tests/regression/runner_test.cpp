// The runner itself: it must notice what it promises to notice.

#include <doctest/doctest.h>

#include "engine/tools/cases/coverage.h"

namespace reknit::engine::cases {
namespace {

/// A case of one rule, with `claims`, on a graph that returns `result`.
Case case_of(const std::string& rule, const std::string& claims, const std::string& result) {
  const std::string text = "== a case\nonly: rules\nrules:\n" + rule + claims +
                           "\ngraph main(x: float32[4], i: int32[4]):\n    return " + result + '\n';
  Case item = parse_cases("test.cases", text).cases.front();
  item.ending = refreshed_ending(item, judge(item));
  return item;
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
  std::vector<std::string> gaps;
  for (const Diagnostic& gap : coverage.gaps())
    gaps.push_back(std::to_string(gap.location.line) + ": " + gap.message);
  return gaps;
}

TEST_CASE("coverage names each rule without a case and each guard without a near miss") {
  const Case hit = case_of(kGuardedRule, "fires: twice", "relu(neg(neg(x)))");
  const Case matrix =
      case_of(kGuardedRule, "misses: twice because rank == 1", "neg(neg(view(x, [2, 2])))");
  const Case integers = case_of(kGuardedRule, "misses: twice because index", "neg(neg(i))");
  const Case unexplained = case_of(kGuardedRule, "misses: twice", "neg(neg(i))");
  using Gaps = std::vector<std::string>;

  CHECK(gaps_left_by({hit, matrix, integers}).empty());
  CHECK(gaps_left_by({matrix, integers}) == Gaps{"4: `twice` fires in no case that passes"});
  CHECK(gaps_left_by({hit, integers}) == Gaps{"8: no case says `misses: twice because rank == 1`"});
  CHECK(gaps_left_by({hit, matrix, unexplained}).size() == 1);
}

TEST_CASE("a rule that changes values is a fault, which a refresh does not accept") {
  const Case item = case_of(R"(    rule wrong:
        match:   y = abs(x)
        rewrite: y = relu(x)
)",
                            "fires: wrong", "abs(x)");
  CHECK(!judge(item).faults.empty());
  CHECK(item.ending.kind == Ending::Kind::Unwritten);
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
}  // namespace reknit::engine::cases
