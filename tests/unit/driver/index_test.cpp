#include <algorithm>
#include <array>
#include <random>

#include <doctest/doctest.h>

#include "engine/rewrite/rule_runner.h"
#include "tests/unit/driver/setup.h"

namespace reknit::engine {
namespace {

struct Counts {
  std::size_t matches = 0;
  std::size_t most_offered = 0;
};

/// Requires that the index offers each rule that matches, as it is written, at each node.
Counts compare_with_trying_all(const std::string& rules, const std::string& graph) {
  const Catalog catalog(only(rules), Catalog::Extent::Needed);
  const RuleBook book(catalog.compile(catalog.chosen_rules()));
  const std::unique_ptr<Program> program = program_of(graph);
  Rewriter rewriter(*program, {});
  RuleRunner runner(rewriter);
  RuleIndex::Lookup lookup(book.index(), runner.matcher());
  runner.matcher().find_all();
  Counts counts;
  for (std::uint32_t i = 0; i < book.rules().size(); ++i) {
    const CompiledRule written(book.rules()[i].rule());
    for (const NodeId node : program->graph.nodes(Graph::kMain)) {
      CAPTURE(written.rule().name);
      CAPTURE(label_of(node, program->graph));
      const bool matches = runner.match(written, node, [] { return true; });
      REQUIRE(runner.match(book.rules()[i], node, [] { return true; }) == matches);
      const RuleIndex::Candidates offered = lookup.find(node);
      REQUIRE((!matches || std::ranges::binary_search(offered, i)));
      counts.matches += matches ? 1 : 0;
      counts.most_offered = std::max(counts.most_offered, offered.size());
    }
  }
  return counts;
}

constexpr const char* kScaled = "pattern scaled(x, k):\n    match: x * k\n    match: x / k\n";

TEST_CASE("the index hides no match, whatever the spelling of a literal or the guard") {
  constexpr std::array kPatterns = {"slice(x, {0}, {1})",
                                    "slice(x, {0}, _, {1})",
                                    "slice(neg(x), 1, {0}, {1})",
                                    "select(x, {0}, {1})",
                                    "select(neg(x), {0}, _)",
                                    "x * {0}",
                                    "{0} * neg(x)",
                                    "x * {0}.0",
                                    "add(x, _, alpha={0})",
                                    "sum(x, [{0}], _)",
                                    "reshape(x, [{0}])",
                                    "leaky_relu(x, {0})",
                                    "reshape(x, [{0}, -1])",
                                    "sum(x, [{0}, -1], _)",
                                    "scaled(x, {0})",
                                    "cat([x, _], {0})",
                                    "cat([*_, x], _)",
                                    "view(x, [_, {0}])"};
  constexpr std::array kGuards = {
      "True",
      "x.ndim == {0}",
      "x.shape[0] == {0}",
      "x.shape[-1] < {0}",
      "x.shape[0] >= {0}",
      "{0} <= x.shape[0] <= {1}",
      "y.shape == [{0}, {1}]",
      "x.numel() > 4 * {0}",
      "x.shape[2] != {0}",
      "x.dtype == int64 and y.ndim > {1}",
      "x.shape[0] == {0} or y.shape[-1] == {1}",
      "x.shape[0] == {0} or x.shape[0] % 2 == 1",
      "proved(x.shape[0] > {0})",
      "\n        w = x.shape[-1]\n        w + 1 == {0}",
      "\n        [h, *_, w] = x.shape\n        h > {0} and w in [2, {1}]",
      "\n        [_, {0}] = y.shape"};
  std::mt19937 random(doctest::getContextOptions()->rand_seed);
  const auto filled = [&](const auto& choices) {
    const auto number = [&] { return static_cast<int>(random() % 9) - 3; };
    const char* const text = choices.at(random() % choices.size());
    const std::array numbers = {number(), number()};
    return fmt::format(fmt::runtime(text), numbers[0], numbers[1]);
  };
  std::string rules = kScaled;
  for (int i = 0; i < 2500; ++i) {
    const std::string pattern = filled(kPatterns);
    rules += fmt::format("rule r{}:\n    match: y = {}\n    where: {}\n    rewrite: y = clone(x)\n",
                         i, pattern, filled(kGuards));
  }
  std::string graph = R"(symbol n = size(min=3, max=5)
symbol m = size(min=3)
graph main(t0: float32[2, 3], t1: float32[4, 1, 5], t2: float32[n, 4], t3: int64[m, 2]):
)";
  for (const char* call :
       {"slice(t{0}, 0, 1)", "slice(t{0}, -1, 0, 2)", "slice(neg(t{0}), 1, -2, 3)",
        "select(t{0}, -1, -1)", "select(neg(t{0}), 0, 1)", "t{0} * 2", "t{0} * 2.0",
        "neg(t{0}) * 3", "add(t{0}, t{0}, alpha=2)", "t{0} + 1", "sum(t{0}, [0])",
        "sum(t{0}, [-1], True)", "reshape(t{0}, [-1])", "leaky_relu(t{0} * 1.0, 2)",
        "reshape(t{0}, [2, -1])", "sum(t{0}, [0, 1])", "cat([t{0}, neg(t{0})], 1)",
        "view(t{0}, [-1, 2])", "t{0} / 2"}) {
    graph += repeated(4, fmt::format("    unused = {}\n", call));
  }
  CHECK(compare_with_trying_all(rules, graph + "    return neg(t0)\n").matches > 200);
}

TEST_CASE("of many rules on one op, the index offers only a few") {
  const std::string graph = R"(graph main(a: float32[7, 2], b: float32[150, 2]):
    return relu(a * 7), relu(b * 150), relu(b * 1000), cat([a, b]), cat([b, a]), reshape(a, [7, 2, 1]), reshape(b, [150, 1, 2])
)";
  for (const char* match :
       {"y = x * {0}", "y = x * k\n    where: k == {0}", "y = relu(x * {0})",
        "y = relu(x)\n    where: x.shape[0] == {0}", "y = relu(x)\n    where: x.shape == [{0}, 2]",
        "y = relu(x)\n    where: {0} <= x.shape[0] < {0} + 1", "y = scaled(x, {0})",
        "y = reshape(x, [{0}, 1, -1]) | reshape(x, [{0}, -1, 1])",
        "y = cat([x, _], 0)\n    where: x.shape[0] == {0}",
        "y = relu(x)\n    where: proved(x.shape[0] == {0})",
        "y = relu(x)\n    where: x.shape[0] == {0} or x.shape[1] == {0}",
        "y = relu(x)\n    where:\n        h = x.shape[0]\n        h == {0}",
        "y = relu(x)\n    where:\n        [h, _] = x.shape\n        h == {0}"}) {
    CAPTURE(std::string(match));
    const Counts counts = compare_with_trying_all(
        kScaled +
            repeated(200, fmt::format("rule r{{0}}:\n    match: {}\n    rewrite: y = x\n", match)),
        graph);
    CHECK(counts.matches >= 2);
    CHECK(counts.most_offered <= 4);
  }
}

TEST_CASE("the rules that the build has compiled are those of the text") {
  const Options options = {.enable = {"decompose_mm", "pad_mm", "scalar_tensor"}};
  const Catalog built(options, Catalog::Extent::Precompiled);
  const Catalog parsed(options, Catalog::Extent::Needed);
  REQUIRE(built.is_precompiled());
  const std::vector<CompiledRule> stored = built.compile(built.chosen_rules());
  const std::vector<CompiledRule> fresh = parsed.compile(parsed.chosen_rules());
  REQUIRE(stored.size() == fresh.size());
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const dsl::Rule& a = stored[i].rule();
    const dsl::Rule& b = fresh[i].rule();
    CAPTURE(b.name);
    CHECK(std::tie(a.name, a.set, a.decorators, a.shipped) ==
          std::tie(b.name, b.set, b.decorators, b.shipped));
    CHECK(std::ranges::equal(stored[i].words(), fresh[i].words()));
  }
}

}  // namespace
}  // namespace reknit::engine
