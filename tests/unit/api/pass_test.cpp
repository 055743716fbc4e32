#include <algorithm>

#include "tests/unit/api/fixtures.h"

namespace reknit::testing {
namespace {

/// Runs a pass that offers `replacement(call)` for each call of `op`.
struct Trial {
  Trial(const char* text, const std::string& op,
        const std::function<Argument(const Node&)>& replacement)
      : program(Program::parse(text)) {
    const auto run = [&](Editor& editor) {
      for (const Node& node : editor.graph().nodes()) {
        if (!node.is_live() || node.op() != op) continue;
        decline = editor.replace(node.results()[0], replacement(node)).value_or("");
      }
    };
    error = error_of(
        [&] { report = Optimizer({.only = {"mine"}, .passes = {{"mine", run}}}).run(program); });
  }

  Program program;
  Report report;
  std::string decline;
  doctest::String error;
};

constexpr const char* kSquare = R"(graph main(x: float32[4]):
    return relu(square(x))
)";

Argument operand(const Node& node) { return node.operands()[0]; }

TEST_CASE("a pass replaces a result with new calls") {
  const Trial trial(kSquare, "aten.square.default", [](const Node& node) {
    return Call{"mul", {Call{"abs", {operand(node)}}, Call{"abs", {operand(node)}}}};
  });
  CHECK(trial.error == "");
  CHECK(trial.report.fired == std::map<std::string, std::size_t>{{"mine", 1}});
  CHECK(
      trial.program.text() ==
      Program::parse("graph main(x: float32[4]):\n    return relu(mul(abs(x), abs(x)))\n").text());
}

TEST_CASE("the gate judges a pass as it does a rule") {
  const char* text = R"(graph main(x: float32[4]):
    y = clone(x)
    z = relu_(y)
    return add(z, x)
)";
  const Trial trial(text, "aten.clone.default", operand);
  CHECK(trial.decline != "");
  CHECK(trial.report.fired.empty());
  CHECK(trial.program.text() == Program::parse(text).text());
}

TEST_CASE("a pass cannot rely on a producer across a write") {
  const auto earlier_relu = [](const Node& node) {
    return node.operands()[0].users().front().results()[0];
  };
  for (const char* written : {"a", "x"}) {
    const std::string text = std::string("graph main(x: float32[4]):\n    a = relu(x)\n    add_(") +
                             written + ", 1)\n    b = relu(x)\n    return mul(a, b)\n";
    const Trial trial(text.c_str(), "aten.relu.default", earlier_relu);
    CHECK(trial.error == "");
    CHECK(trial.report.fired.empty());
  }
  const char* zeros = R"(graph main(x: float32[4]):
    a = zeros([4])
    add_(a, 1)
    return neg(add(x, a))
)";
  CHECK(Trial(zeros, "aten.add.Tensor", operand).decline != "");
}

TEST_CASE("a write that comes before the match does not stop a pass") {
  const char* text = R"(graph main(x: float32[4]):
    return neg(square(relu_(abs(x))))
)";
  const Trial trial(text, "aten.square.default",
                    [](const Node& node) { return Call{"mul", {operand(node), operand(node)}}; });
  CHECK(trial.report.fired.contains("mine"));
}

TEST_CASE("a pass may call an op that the program declares") {
  const char* text = R"(op "my::square(Tensor x) -> Tensor"

graph main(x: float32[4]):
    y: float32[4] = my.square(x)
    return relu(square(y))
)";
  const Trial trial(text, "aten.square.default",
                    [](const Node& node) { return Call{"my.square", {operand(node)}}; });
  CHECK(trial.error == "");
  CHECK(trial.report.fired.contains("mine"));
}

TEST_CASE("a new call takes lists, flags, names and None, and one of its results is picked") {
  const auto with_result = [](std::size_t result) {
    return [=](const Node& node) {
      const std::vector<Argument> twice{operand(node), operand(node)};
      const Call both{"_to_copy", {Call{"stack", {twice}}, std::string("float32"), Argument()}};
      return Call{"max", {both, 0, false}, result};
    };
  };
  const Trial trial(kSquare, "aten.square.default", with_result(0));
  CHECK(trial.error == "");
  CHECK(trial.decline == "");
  CHECK(doctest::String(trial.program.text().c_str()) == doctest::Contains("stack([x, x])"));
  CHECK(Trial(kSquare, "aten.square.default", with_result(2)).error ==
        doctest::Contains("`max` has no result 2 to pick"));
}

TEST_CASE("a replacement of another type is declined") {
  const Trial trial(kSquare, "aten.square.default",
                    [](const Node& node) { return Call{"unsqueeze", {operand(node), 0}}; });
  CHECK(trial.decline != "");
  CHECK(trial.program.text() == Program::parse(kSquare).text());
}

TEST_CASE("a replacement that is made from the result's own user is declined") {
  const Trial trial(kSquare, "aten.square.default",
                    [](const Node& node) { return node.results()[0].users()[0].results()[0]; });
  CHECK(trial.decline != "");
  CHECK(trial.program.text() == Program::parse(kSquare).text());
}

TEST_CASE("a pass's mistake is an error that names it, and leaves no trace") {
  const Trial trial(kSquare, "aten.square.default",
                    [](const Node& node) { return Call{"times", {Call{"abs", {operand(node)}}}}; });
  CHECK(trial.error == "the pass `mine`: there is no op `times`");
  CHECK(trial.program.text() == Program::parse(kSquare).text());

  const Program other = Program::parse(kSquare);
  CHECK(Trial(kSquare, "aten.square.default", [&](const Node& /*node*/) {
          return other.graph().inputs()[0];
        }).error == "the pass `mine`: it names a part of another program");
}

TEST_CASE("a pass that never comes to rest is named") {
  const Trial trial(kSquare, "aten.square.default", [](const Node& node) {
    return Call{"square", {Call{"neg", {operand(node)}}}};
  });
  CHECK(trial.error == doctest::Contains("mine"));
}

TEST_CASE("a pass is listed, and can be disabled") {
  bool ran = false;
  Options options{.passes = {{"mine", [&](Editor& /*editor*/) { ran = true; }, "Looks."}}};
  CHECK(std::ranges::count(Optimizer(options).stages(), "Looks.", &Stage::description) == 1);
  options.disable = {"mine"};
  Program program = Program::parse(kSquare);
  Optimizer(options).run(program);
  CHECK(!ran);
}

}  // namespace
}  // namespace reknit::testing
