#include "tests/unit/api/fixtures.h"

namespace reknit::testing {
namespace {

constexpr const char* kPieces = R"(symbol n = size(min=2)

graph main(
    w: float32[3] = parameter("w", [1.0, 2.0, 3.0]),
    x: float32[n, 6],
):
    a, b = split(x, 3, -1)
    y = mul(a, w)
    z = add(y, y)
    return z, b
)";

std::vector<std::string> ops_of(const std::vector<Node>& nodes) {
  std::vector<std::string> ops;
  ops.reserve(nodes.size());
  for (const Node& node : nodes) ops.push_back(node.op());
  return ops;
}

TEST_CASE("a graph lists its inputs, calls and outputs") {
  const Program program = Program::parse(kPieces);
  const Graph graph = program.graph();
  CHECK(ops_of(graph.nodes()) ==
        std::vector<std::string>{"aten.split.Tensor", "aten.mul.Tensor", "aten.add.Tensor"});
  REQUIRE(graph.inputs().size() == 2);
  REQUIRE(graph.outputs().size() == 2);
  CHECK(std::get<Value>(graph.outputs()[1]) == graph.nodes()[0].results()[1]);
  CHECK(graph.subgraphs().empty());
}

TEST_CASE("a value knows its type, its state, its producer and its users") {
  const Program program = Program::parse(kPieces);
  const std::vector<Node> nodes = program.graph().nodes();
  const Value y = nodes[1].results()[0];
  CHECK(y.name() == "y");
  CHECK(y.type() == "float32[n, 3]");
  const Value::Tensor tensor = y.tensor().value_or(Value::Tensor());
  CHECK(tensor.dtype == "float32");
  CHECK(tensor.device == "cpu");
  CHECK(tensor.shape == std::vector<std::optional<std::int64_t>>{std::nullopt, 3});
  CHECK(y.producer() == nodes[1]);
  CHECK(y.users() == std::vector{nodes[2]});
  CHECK(nodes[2].operands() == std::vector{y, y});
  CHECK(!y.is_output());
  CHECK(!y.state());

  const Value w = nodes[1].operands()[1];
  CHECK(!w.producer());
  const Value::State state = w.state().value_or(Value::State());
  CHECK(state.path == "w");
  CHECK(state.bytes == 12);
}

TEST_CASE("arguments are in canonical form") {
  const Program program = Program::parse(kPieces);
  const std::vector<Node> nodes = program.graph().nodes();
  CHECK(nodes[0].parameters() == std::vector<std::string>{"self", "split_size", "dim"});
  CHECK(std::get<std::int64_t>(nodes[0].arguments()[2]) == 1);
  CHECK(std::get<std::int64_t>(nodes[2].arguments()[2]) == 1);  // `alpha`, left to its default.
}

TEST_CASE("a listener hears each firing, and views outlive their nodes") {
  Program program = Program::parse(kNegations);
  const std::vector<Node> before = program.graph().nodes();
  std::vector<std::string> heard;
  std::size_t removed = 0;
  const Report report = Optimizer(own_rules()).run(program, [&](const Firing& firing) {
    heard.push_back(firing.name);
    removed += firing.removed.size();
    CHECK(firing.added.empty());
    CHECK(firing.text.find(firing.name) != std::string::npos);
  });
  CHECK(heard == std::vector<std::string>{"two_abs", "two_negs"});
  CHECK(removed == report.nodes_before - report.nodes_after);
  CHECK(before[0].is_live());
  CHECK(!before[2].is_live());
  CHECK(before[2].op() == "aten.neg.default");
}

TEST_CASE("a listener that throws leaves a program that can be rewritten further") {
  const char* text =
      R"(graph main(w: float32[2] = parameter("w", [1.0, 2.0]), p: bool[], x: float32[2]):
    [y]: [float32[2]] = higher_order.cond(p, yes, no, [w, x])
    return y

graph yes(w: float32[2], x: float32[2]):
    return x + exp(w)

graph no(w: float32[2], x: float32[2]):
    return neg(x)
)";
  Program whole = Program::parse(text);
  int firings = 0;
  Optimizer().run(whole, [&](const Firing& /*firing*/) { ++firings; });
  REQUIRE(firings > 0);
  for (int last = 1; last <= firings; ++last) {
    Program program = Program::parse(text);
    const auto cancel = [heard = 0, last](const Firing& /*firing*/) mutable {
      if (++heard == last) throw Error("cancelled");
    };
    CHECK(error_of([&] { Optimizer().run(program, cancel); }) == "cancelled");
    CHECK(Program::parse(program.text()).node_count() == program.node_count());
    CHECK(Optimizer().run(program).nodes_after == whole.node_count());
  }
}

}  // namespace
}  // namespace reknit::testing
