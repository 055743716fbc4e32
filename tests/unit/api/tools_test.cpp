#include <algorithm>

#include "tests/unit/api/fixtures.h"

namespace reknit::testing {
namespace {

std::vector<Diagnostic> mistakes_in(const Options& options) {
  try {
    const Optimizer optimizer(options);
  } catch (const Error& error) {
    return error.diagnostics();
  }
  return {};
}

std::vector<Diagnostic> mistakes_in(const char* rules) {
  return mistakes_in({.rule_texts = {{"mine", rules}}});
}

TEST_CASE("an error holds each mistake with its code and its place") {
  const auto mistakes = mistakes_in(R"(rule é:
    match:   y = neg(x)
    rewrite: y = x
)");
  REQUIRE(mistakes.size() == 1);
  CHECK(mistakes[0].code == "syntax");

  const auto names = mistakes_in(R"(rule a:
    match:   y = rellu(x)
    rewrite: y = x
)");
  REQUIRE(names.size() == 1);
  CHECK(names[0].severity == Diagnostic::Severity::Error);
  CHECK(names[0].code == "unknown-name");
  CHECK(names[0].message.find("relu") != std::string::npos);
  CHECK(names[0].location.line == 2);
  CHECK(names[0].location.column == 18);
  CHECK(names[0].location.end_column == 23);
}

TEST_CASE("a redefinition has a note at the first definition") {
  const auto mistakes = mistakes_in("option size = 1\noption size = 2\n");
  REQUIRE(mistakes.size() == 1);
  CHECK(mistakes[0].code == "redefinition");
  CHECK(mistakes[0].location.line == 2);
  REQUIRE(mistakes[0].notes.size() == 1);
  CHECK(mistakes[0].notes[0].location.line == 1);
}

TEST_CASE("a helper that does not parse is one mistake, however it is used") {
  const auto mistakes = mistakes_in(R"(def twice(x):
    return neg(neg(x)) +

rule a:
    match:   y = abs(x)
    rewrite: y = abs(twice(x))
)");
  REQUIRE(mistakes.size() == 1);
  CHECK(mistakes[0].code == "syntax");
}

TEST_CASE("rules and their imports are read through the provider") {
  const std::map<std::filesystem::path, std::string> buffers = {
      {"unsaved/mine.rules",
       "import pairs\nrule a:\n    match: y = twice(x)\n    rewrite: y = x\n"},
      {"unsaved/pairs.rules", "pattern twice(x):\n    match: neg(neg(x))\n"}};
  Options options{.rule_files = {"unsaved/mine.rules"}, .only = {"mine"}};
  options.read_file = [&](const std::filesystem::path& path) {
    return buffers.contains(path) ? std::optional(buffers.at(path)) : std::nullopt;
  };
  const Optimizer optimizer(options);
  Program program = Program::parse(kNegations);
  CHECK(optimizer.run(program).fired.at("a") == 1);
  CHECK(optimizer.files().size() == 2);

  options.rule_files = {"unsaved/absent.rules"};
  CHECK(error_of([&] { Optimizer{options}; }) == doctest::Contains("unsaved/absent.rules"));
}

TEST_CASE("match gives each place with its bindings, and changes nothing") {
  const Optimizer optimizer(own_rules());
  Program program = Program::parse(kNegations);
  const std::vector<Match> matches = optimizer.match(program, {optimizer.rules().front()});
  REQUIRE(matches.size() == 1);
  CHECK(matches[0].node == program.graph().nodes()[3]);
  CHECK(std::ranges::count(matches[0].bindings, "x", &Match::Binding::name) == 1);
  CHECK(program.text() == Program::parse(kNegations).text());
}

TEST_CASE("explain points at the line that failed") {
  Options options = own_rules();
  options.settings["own.rank"] = "2";
  Program program = Program::parse(kNegations);
  const Explanation explanation = Optimizer(options).explain_rule(program, "two_negs");
  CHECK(explanation.firings == 0);
  REQUIRE(!explanation.misses.empty());
  CHECK(explanation.misses[0].location.line == 9);
}

TEST_CASE("check passes a right rule, and refutes a wrong one with a case") {
  const Optimizer optimizer({.rule_texts = {{"mine", R"(rule right:
    match:   y = abs(neg(x))
    where:   x.dtype == float32
    rewrite: y = abs(x)

rule wrong:
    match:   y = relu(neg(x))
    rewrite: y = relu(x)
)"}},
                             .only = {"mine"}});
  const std::vector<Stage::Rule> rules = optimizer.rules();
  REQUIRE(rules.size() == 2);
  const Verdict right = optimizer.check(rules[0]);
  CHECK(right.kind == Verdict::Kind::Passed);
  CHECK(right.instances > 0);
  const Verdict wrong = optimizer.check(rules[1]);
  CHECK(wrong.kind == Verdict::Kind::Wrong);
  CHECK(wrong.counterexample.find("relu(") != std::string::npos);
}

TEST_CASE("a program is written to any sink") {
  struct Buffer : Sink {
    std::string name() const override { return "buffer"; }
    void write(std::string_view more) override { bytes += more; }
    std::string bytes;
  } buffer;
  const Program program = Program::load(REKNIT_SOURCE_DIR "/examples/demo.pt2");
  CHECK(program.format() == Format::Archive);
  program.write(buffer, Format::Archive);
  const Folder folder;
  CHECK(Program::load(folder.write("copy.pt2", buffer.bytes)).text() == program.text());
}

}  // namespace
}  // namespace reknit::testing
