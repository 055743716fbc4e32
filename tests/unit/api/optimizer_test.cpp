#include <algorithm>
#include <future>

#include "tests/unit/api/fixtures.h"

namespace reknit::testing {
namespace {

using Fired = std::map<std::string, std::size_t>;

Fired fired_by(const Options& options) {
  Program program = Program::parse(kNegations);
  return Optimizer(options).run(program).fired;
}

TEST_CASE("a report counts nodes, firings and copied bytes") {
  Program program = Program::parse(R"(graph main(x: float32[4, 6]):
    return relu(cat(split(x, [2, 4], 1), 1))
)");
  const Optimizer optimizer;
  const Report report = optimizer.run(program);
  CHECK(report.nodes_before == 3);
  CHECK(report.nodes_after == 1);
  CHECK(program.node_count() == 1);
  CHECK(report.copied_bytes_saved == 4 * 6 * 4);
  CHECK_FALSE(report.fired.empty());
  CHECK(optimizer.run(program).fired.empty());
}

TEST_CASE("a profile has a row for each rule and pass, and only on request") {
  Options options = own_rules();
  options.only.emplace_back("dce");
  const char* const graph = "graph main(x: float32[4]):\n    return neg(neg(x)), abs(abs(x))\n";
  Program plain = Program::parse(graph);
  CHECK(Optimizer(options).run(plain).profile.empty());

  options.profile = true;
  Program profiled = Program::parse(graph);
  const std::vector<Report::Profile> rows = Optimizer(options).run(profiled).profile;
  CHECK(profiled.text() == plain.text());
  REQUIRE(rows.size() == 3);
  CHECK(rows[1].name == "two_abs");
  CHECK(rows[1].set == "own");
  CHECK(rows[1].attempts == 1);
  CHECK(rows[1].matches == 1);
  CHECK(rows[1].firings == 1);
  CHECK(rows[1].seconds > 0);
  CHECK(rows[2].name == "dce");
  CHECK(rows[2].set.empty());
}

TEST_CASE("several rules are explained as each is alone") {
  const Optimizer optimizer(own_rules());
  const std::vector<std::string> rules = {"two_abs", "two_negs"};
  Program program = Program::parse(kNegations);
  const std::vector<Explanation> together = optimizer.explain_rules(program, rules);
  REQUIRE(together.size() == rules.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    Program again = Program::parse(kNegations);
    CHECK(together[i].text == optimizer.explain_rule(again, rules[i]).text);
  }
}

TEST_CASE("options choose what runs") {
  const Fired both = {{"two_abs", 1}, {"two_negs", 1}};
  const Fired negs = {{"two_negs", 1}};
  const Fired abs = {{"two_abs", 1}};
  Options options = own_rules();
  CHECK(fired_by(options) == both);

  SUBCASE("a user's rules are on by default, ahead of the shipped ones") {
    options.only.clear();
    CHECK(fired_by(options) == both);
  }
  SUBCASE("only takes a rule, also with its set") {
    options.only = {"own.two_negs"};
    CHECK(fired_by(options) == negs);
  }
  SUBCASE("what is said of a rule outranks what is said of its set") {
    options.disable = {"own"};
    options.enable = {"two_abs"};
    CHECK(fired_by(options) == abs);
  }
  SUBCASE("otherwise disable wins") {
    options.enable = options.disable = {"two_abs"};
    CHECK(fired_by(options) == negs);
  }
  SUBCASE("exact") {
    options.exact = true;
    CHECK(fired_by(options) == negs);
  }
  SUBCASE("settings") {
    options.settings["own.rank"] = "2";
    CHECK(fired_by(options) == abs);
  }
  SUBCASE("fuel") {
    options.fuel = 1;
    CHECK(fired_by(options) == abs);
    options.fuel = 0;
    CHECK(fired_by(options).empty());
  }
}

TEST_CASE("a name that means nothing is an error, with the nearest that does") {
  Options options = own_rules();
  options.disable = {"two_neg"};
  CHECK(error_of([&] { fired_by(options); }) ==
        doctest::Contains("`two_neg`; did you mean `two_negs`"));
}

TEST_CASE("stages describe sets, passes, rules and options") {
  Options options = own_rules();
  options.exact = true;
  options.enable = {"dce"};
  options.settings["own.rank"] = "3";
  const std::vector<Stage> stages = Optimizer(options).stages();
  const Stage& own = stages.front();
  CHECK(own.name == "own");
  CHECK(own.description == "Two rules.");
  REQUIRE(own.rules.size() == 2);
  CHECK(own.rules[0].description == "Negating twice changes nothing.");
  CHECK(own.rules[0].enabled);
  CHECK_FALSE(own.rules[1].enabled);
  REQUIRE(own.options.size() == 1);
  CHECK(own.options[0].name == "rank");
  CHECK(own.options[0].value == "3");

  std::vector<std::string> enabled;
  for (const Stage& stage : stages) {
    if (stage.enabled) enabled.push_back(stage.name);
  }
  CHECK(enabled == std::vector<std::string>{"own", "dce"});
}

TEST_CASE("warnings are kept for the caller, and the shipped rules have none") {
  CHECK(Optimizer().warnings().empty());
  const Optimizer optimizer(
      {.rule_texts = {{"own", "rule r:\n    match: y = add(x, zero)\n    rewrite: y = x\n"}}});
  REQUIRE(optimizer.warnings().size() == 1);
  CHECK(optimizer.warnings().front().starts_with("own:2:23:"));
}

TEST_CASE("rules that loop leave the program whole") {
  Program program = Program::parse("graph main(a: int32[2], b: int32[2]):\n    return mul(a, b)\n");
  const Optimizer swapping(
      {.rule_texts = {
           {"own", "rule swap:\n    match: y = mul(a, b)\n    rewrite: y = mul(b, a)\n"}}});
  CHECK(error_of([&] { swapping.run(program); }) == doctest::Contains("`swap`"));
  CHECK(Program::parse(program.text()).node_count() == 1);
}

constexpr const char* kTwoConstants =
    R"(graph main(w: float32[2] = parameter([1.0, -2.0]), x: float32[2]):
    return x * neg(w) + abs(w)
)";

TEST_CASE("each stored result takes one unit of fuel") {
  for (const std::size_t fuel : {0, 1, 2}) {
    Program program = Program::parse(kTwoConstants);
    CHECK(Optimizer({.fuel = fuel}).run(program).nodes_after == 4 - fuel);
    CHECK((program.text().find("parameter") == std::string::npos) == (fuel == 2));
  }
}

TEST_CASE("a chain of fusions may be longer than a loop of rules is allowed to be") {
  std::string text =
      "graph main(w: float32[1, 1] = parameter(1.0), x: float32[1, 1]):\n    y = linear(x, w)\n";
  for (int i = 0; i < 1010; ++i) text += "    y = y * -1\n";
  Program program = Program::parse(text + "    return y\n");
  CHECK(Optimizer({.only = {"scale_into_layer", "fold"}}).run(program).nodes_after == 1);
}

TEST_CASE("the constant part outlives the program that it was split from") {
  const Program constant = [] {
    Program program = Program::parse(kTwoConstants);
    Program part = Optimizer().split_const(program);
    CHECK(program.node_count() == 2);
    return part;
  }();
  CHECK(constant.text() == R"(graph main(w: float32[2] = parameter("w", [1.0, -2.0])):
    return neg(w), abs(w)
)");
}

TEST_CASE("threads share an optimizer, and each gets the same result") {
  const Optimizer optimizer;
  const auto rewrite = [&] {
    Program program = Program::parse(R"(symbol n = size(min=2)
graph main(x: float32[n, 6], w: float32[3] = parameter("w", 2.0)):
    a, b, c = split(x, [1, 2, 3], 1)
    return relu(cat([a, b], 1)), mul(c, neg(w)), sum(stack(unbind(x, 1), 0))
)");
    optimizer.run(program);
    return program.text();
  };
  std::vector<std::future<std::string>> results(4);
  for (auto& result : results) result = std::async(std::launch::async, rewrite);
  const std::string expected = rewrite();
  CHECK(expected.find("cat(") == std::string::npos);
  for (auto& result : results) CHECK(result.get() == expected);
}

}  // namespace
}  // namespace reknit::testing
