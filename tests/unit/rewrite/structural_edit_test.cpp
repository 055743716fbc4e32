#include "engine/rewrite/structural_edit.h"

#include <doctest/doctest.h>

#include "engine/graph/integrity.h"
#include "engine/io/text/text.h"

namespace reknit::engine {
namespace {

constexpr const char* kBranches = R"(graph main(
    w: float32[2] = parameter("w", [1.0, 2.0]),
    spare: float32[2] = buffer("spare", [0.0, 0.0]),
    p: bool[],
    x: float32[2],
):
    [y]: [float32[2]] = higher_order.cond(p, yes, no, [x, w])
    return relu(y)

graph yes(a: float32[2], b: float32[2]):
    return add(a, b)

graph no(a: float32[2], b: float32[2]):
    return neg(a)
)";

struct Edited : RewriteListener {
  Edited() { rewriter.add_listener(*this); }

  void placed(NodeId /*node*/) override { ++news; }
  void erasing(NodeId /*node*/) override { ++news; }

  ValueId input(std::string_view name) const {
    return *std::ranges::find(graph.block(Graph::kMain).inputs, name,
                              [&](ValueId value) { return graph.name(value); });
  }

  /// A step of each kind: on the signature, on what a subgraph takes, and on the calls.
  void take_steps(StructuralEdit& edit) const {
    const NodeId call = graph.user(*graph.uses(input("p")).begin());
    const BlockId taken = graph.arguments(call)[1].as_block();
    edit.remove_state({input("spare")});
    edit.freeze(input("w"));
    edit.rename_state(input("w"), "layer.w");
    State copy = *program->state_of(input("w"));
    copy.path = "copy";
    edit.pass_into(taken, edit.add_state(copy));
    edit.complete_calls();
    edit.sort_state();
    edit.inline_call(graph.user(*graph.uses(input("p")).begin()), taken);
  }

  std::unique_ptr<Program> program = read_graph(std::make_shared<dsl::Source>("t", kBranches));
  const Graph& graph = program->graph;
  const std::string before = print_graph(*program);
  Rewriter rewriter{*program, {}};
  int news = 0;
};

TEST_CASE_FIXTURE(Edited, "a structural edit that is not committed leaves no trace") {
  {
    StructuralEdit edit(rewriter);
    take_steps(edit);
    CHECK(print_graph(*program) != before);
  }
  CHECK(print_graph(*program) == before);
  CHECK(verify_thoroughly(*program).empty());
  CHECK(news == 0);
}

TEST_CASE_FIXTURE(Edited, "listeners hear of a structural edit when it is committed") {
  {
    StructuralEdit edit(rewriter);
    take_steps(edit);
    CHECK(news == 0);
    edit.commit("test", 1);
  }
  CHECK(news > 0);
  CHECK(verify_thoroughly(*program).empty());
  const std::string after = print_graph(*program);
  CHECK(after.find("cond(") == std::string::npos);
  CHECK(after.find("spare") == std::string::npos);
}

}  // namespace
}  // namespace reknit::engine
