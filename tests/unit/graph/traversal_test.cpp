#include "engine/graph/traversal.h"

#include <doctest/doctest.h>

#include "tests/unit/graph/sketch.h"

namespace reknit::engine {
namespace {

struct Fork : Sketch {
  Datum x = input();
  Datum left = relu(x);
  Datum right = relu(x);
  Datum joined = mul(left, right);
  Datum apart = relu(input());
};

TEST_CASE_FIXTURE(Fork, "a walk upstream gives each node once, after its operands") {
  Traversal traversal(graph);
  CHECK(traversal.upstream(std::array{node(joined)}) ==
        std::vector{node(x), node(left), node(right), node(joined)});
  CHECK(!traversal.has_reached(node(apart)));
  CHECK(traversal.upstream(std::array{node(left)}).empty());
}

TEST_CASE_FIXTURE(Fork, "a walk downstream takes only the uses that it is told to") {
  const auto avoids_right = [&](UseId use) { return graph.user(use) != node(right); };
  CHECK(Traversal(graph).downstream(node(x), avoids_right) ==
        std::vector{node(joined), node(left), node(x)});
}

TEST_CASE_FIXTURE(Sketch, "a walk does not recurse on depth") {
  Datum last = input();
  for (int i = 0; i < 200'000; ++i) last = relu(last);
  CHECK(Traversal(graph).upstream(std::array{node(last)}).size() == 200'001);
}

}  // namespace
}  // namespace reknit::engine
