#include <random>

#include <doctest/doctest.h>

#include "tests/unit/graph/sketch.h"

namespace reknit::engine {
namespace {

TEST_CASE_FIXTURE(Sketch, "inputs come first, wherever they are added") {
  const Datum x = input();
  const Datum y = relu(x);
  const Datum last = input();
  const Datum first = graph.add_input(Graph::kMain, row, 0);
  finish({y});
  CHECK(graph.block(Graph::kMain).inputs == std::vector{first.id(), x.id(), last.id()});
  CHECK(graph.precedes(node(last), node(y)));
  CHECK(faults() == "");

  graph.erase_inputs(Graph::kMain, {first.id(), x.id()});
  CHECK(graph.block(Graph::kMain).inputs == std::vector{x.id(), last.id()});
  CHECK(faults() == "");
}

TEST_CASE_FIXTURE(Sketch, "replacing a value reaches into lists and outputs") {
  const Datum x = input();
  const Datum y = relu(x);
  const NodeId user = mystery(Datum::list(std::array{y, Datum::none(), y}), 1);
  finish({y, graph.result(user)});
  CHECK(graph.use_count(node(y)) == 3);

  graph.replace_uses(y.id(), x);
  graph.erase(node(y));
  CHECK(graph.arguments(user)[0] == Datum::list(std::array{x, Datum::none(), x}));
  CHECK(graph.outputs(Graph::kMain)[0] == x);
  CHECK(graph.call_count() == 1);
  CHECK(faults() == "");
}

TEST_CASE_FIXTURE(Sketch, "staged nodes count for nothing and roll back") {
  const Datum x = input();
  finish({x});
  const Graph::Checkpoint checkpoint = graph.checkpoint();
  const NodeId staged = stage_relu(x);
  graph.set_name(graph.result(staged).id(), "abandoned");
  CHECK(graph.use_count(node(x)) == 1);
  CHECK(faults() == "");

  graph.roll_back(checkpoint);
  CHECK(graph.node_capacity() == checkpoint.nodes);
  CHECK(graph.name(relu(x).id()).empty());
  CHECK(faults() == "");
}

TEST_CASE_FIXTURE(Sketch, "a new type shows wherever the value is mentioned") {
  const Datum x = input();
  const NodeId user = mystery(x, 0);
  const Type* other = program.types.contiguous(DType::Int8, {});
  graph.retype(x.id(), other);
  CHECK(&graph.arguments(user)[0].type() == other);
  CHECK(faults() == "");
}

TEST_CASE_FIXTURE(Sketch, "a subgraph goes with its call, unless another has taken it over") {
  const BlockId body = graph.add_block("body");
  graph.set_outputs(body, std::array{relu(input(body), body)});
  const NodeId first = mystery(Datum::of(body), 0);
  const NodeId second = mystery(Datum::of(body), 0);
  graph.erase(first);
  CHECK(graph.live_blocks() == std::vector{Graph::kMain, body});
  CHECK(graph.call_count() == 2);
  CHECK(faults() == "");

  graph.erase(second);
  CHECK(graph.call_count() == 0);
  CHECK(faults() == "");
}

TEST_CASE_FIXTURE(Sketch, "ranks stay in order under a million insertions") {
  const Datum x = input();
  const NodeId middle = node(relu(x));
  std::mt19937 random(1 + doctest::getContextOptions()->rand_seed);
  // Each way of choosing the next place halves one gap again and again.
  NodeId before = middle;
  bool ordered = true;
  for (int i = 0; i < 1'000'000; ++i) {
    const NodeId placed = stage_relu(x);
    graph.place(placed, before, {});
    ordered &= graph.precedes(graph.previous(placed), placed) && graph.precedes(placed, before);
    switch (i / 250'000) {
      case 0: before = middle; break;
      case 1: before = placed; break;
      case 2: before = random() % 2 == 0 ? placed : before; break;
      default: before = i % 100 == 0 ? graph.block(Graph::kMain).last : placed;
    }
  }
  for (const NodeId at : graph.nodes(Graph::kMain)) {
    ordered &= !graph.next(at) || graph.precedes(at, graph.next(at));
  }
  CHECK(ordered);
  CHECK(graph.call_count() == 1'000'001);
}

}  // namespace
}  // namespace reknit::engine
