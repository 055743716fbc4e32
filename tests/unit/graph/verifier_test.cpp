#include <doctest/doctest.h>

#include "tests/unit/graph/sketch.h"

namespace reknit::engine {
namespace {

using doctest::Contains;

/// x -> y -> z, which is sound until a test damages it.
struct Damaged : Sketch {
  Datum x = input();
  Datum y = relu(x);
  Datum z = relu(y);

  Damaged() {
    finish({z});
    REQUIRE(faults() == "");
  }

  doctest::String report() { return faults().c_str(); }
  /// No edit of the graph can break a list of uses.
  Use& first_use(Datum value) {
    return const_cast<Use&>(graph.use(*graph.uses(value.id()).begin()));
  }
};

TEST_CASE_FIXTURE(Damaged, "the verifier finds faults of order") {
  SUBCASE("a use before its definition") {
    graph.set_name(z.id(), "z");
    graph.move(node(z), node(y));
    CHECK(report() ==
          Contains("z (aten.relu.default) reads, as operand 0, a value that is defined later"));
  }
  SUBCASE("an input after a call") {
    graph.move(node(input()), node(z));
    CHECK(report() == Contains("follows a call"));
  }
  SUBCASE("a use of a staged value") {
    graph.replace_uses(y.id(), graph.result(stage_relu(x)));
    CHECK(report() == Contains("a node that is not live"));
  }
}

TEST_CASE_FIXTURE(Damaged, "the verifier finds faults of subgraphs") {
  const BlockId body = graph.add_block("body");
  relu(x, body);
  SUBCASE("one that nothing holds") { CHECK(report() == Contains("does not lead to it")); }
  SUBCASE("one that reads an outer value") {
    mystery(Datum::of(body), 0);
    CHECK(report() == Contains("a value of another block"));
  }
  SUBCASE("one that two calls hold") {
    mystery(Datum::of(body), 0);
    mystery(Datum::of(body), 0);
    CHECK(report() == Contains("held twice"));
    CHECK(report() == Contains("is not the parent"));
  }
}

TEST_CASE_FIXTURE(Damaged, "the verifier finds faults of uses") {
  SUBCASE("an operand that changed behind the graph's back") {
    *first_use(y).argument = x;
    CHECK(report() == Contains("has a broken list of uses"));
    CHECK(report() == Contains("whose list of uses lacks it"));
  }
  SUBCASE("a list that loops") {
    first_use(y).next = *graph.uses(y.id()).begin();
    CHECK(report() == Contains("has a broken list of uses"));
  }
  SUBCASE("a list that was cut short") {
    relu(y);
    first_use(y).next = {};
    CHECK(report() == Contains("has a wrong count of uses"));
  }
}

TEST_CASE_FIXTURE(Damaged, "the verifier finds faults of types") {
  const std::array two = {Size(2)};
  const Type* pair = program.types.contiguous(DType::Float32, two);
  SUBCASE("a stale type") {
    relu(Datum::value(y.id(), pair));
    CHECK(report() == Contains("stale type"));
  }
  SUBCASE("an argument of the wrong kind") {
    relu(Datum::string("x"));
    CHECK(report() == Contains("do not fit"));
  }
  SUBCASE("a wrong shape") {
    graph.retype(z.id(), pair);
    CHECK(report() == Contains("as float32[2] with strides [1], but gives float32[4]"));
  }
  SUBCASE("wrong strides") {
    graph.retype(z.id(), program.types.intern({.sizes = row->sizes, .strides = two}));
    CHECK(report() == Contains("as float32[4] with strides [2]"));
  }
  SUBCASE("an invalid call") {
    mul(x, graph.add_input(Graph::kMain, pair));
    CHECK(report() == Contains("PyTorch would reject"));
  }
}

TEST_CASE_FIXTURE(Damaged, "the verifier finds faults of the program's tables") {
  program.signature.state[y.id()].path = "weight";
  program.signature.outputs.push_back({.kind = Output::Kind::Mutation, .mutated = y.id()});
  CHECK(faults() ==
        "the state `weight` is not an input of the main graph\n"
        "the main graph has 1 outputs, but 2 are described\n"
        "output 1 mutates what is not an input of the main graph\n");
}

}  // namespace
}  // namespace reknit::engine
