#include <doctest/doctest.h>

#include "engine/rewrite/driver.h"
#include "tests/unit/driver/setup.h"

namespace reknit::engine {
namespace {

/// What a run did, in counts that do not depend on the clock.
struct Work {
  Report report;
  std::size_t attempts = 0;
  std::size_t operands = 0;  // Of all the calls that there have ever been.
};

Work work_of(Options options, const std::string& graph) {
  options.profile = true;
  const std::unique_ptr<Program> program = program_of(graph);
  Work work = {Pipeline(options).run(*program)};
  for (const Report::Profile& row : work.report.profile) work.attempts += row.attempts;
  work.operands = program->graph.use_capacity();
  return work;
}

std::string chain(int links, const std::string& link) {
  return "graph main(x: float32[4]):\n    h = abs(x)\n" + repeated(links, link) +
         "    return relu(h)\n";
}

TEST_CASE("the closing sweep fires what the driver has not been run on") {
  const Catalog catalog(only("rule two:\n    match: y = neg(neg(x))\n    rewrite: y = x\n"));
  const RuleBook book(catalog.compile(catalog.chosen_rules()));
  const std::unique_ptr<Program> program = program_of(chain(4, "    h = neg(h)\n"));
  Rewriter rewriter(*program, {});
  CHECK(fire_any(rewriter, book).value_or("").starts_with("`two` fires at"));
  Driver(rewriter, book).run();
  CHECK(program->graph.call_count() == 2);
  CHECK_FALSE(fire_any(rewriter, book));
}

TEST_CASE("a tag that spreads towards the inputs costs a few attempts for each call") {
  constexpr int kLinks = 500;
  const Work work = work_of(only(R"(rule seed:
    match:   _ = relu(x)
    rewrite: x.meta["hot"] = True
rule spread:
    match:   y = neg(x)
    where:   "hot" in y.meta
    rewrite: x.meta["hot"] = True
)"),
                            chain(kLinks, "    h = neg(h)\n"));
  CHECK(work.report.fired.at("spread") == kLinks);
  CHECK(work.attempts <= 5 * kLinks);
}

TEST_CASE("a declined match is not tried again while others fire elsewhere") {
  constexpr int kLinks = 300;
  const std::string graph =
      "graph main(x: float32[4]):\n    c = clone(x)\n    w = add_(c, 1)\n    h = abs(w)\n" +
      repeated(kLinks, "    h = abs(h)\n") + "    return h\n";
  const Work work = work_of(only(R"(rule no_clone:
    match:   y = clone(x)
    rewrite: y = x
rule one_abs:
    match:   y = abs(inner := abs(_))
    rewrite: y = inner
)"),
                            graph);
  CHECK(work.report.fired.at("one_abs") == kLinks);
  CHECK(work.report.profile.front().firings == 0);
  CHECK(work.report.profile.front().attempts <= 2);
}

TEST_CASE("partners that are all declined are not tried in every pair, and the report says so") {
  constexpr std::size_t kLayers = 400;
  const Work work =
      work_of({.only = {"fuse_linears", "fold"}},
              "graph main(\n" +
                  repeated(kLayers, "    w{0}: float32[2, 4] = parameter(\"w{0}\", {0}.0),\n") +
                  "    x: float32[3, 4],\n):\n    return (\n" +
                  repeated(kLayers, "        linear(x, w{0}),\n") + "    )\n");
  CHECK(work.report.profile.front().matches > kLayers);
  CHECK(work.report.profile.front().matches < 25 * kLayers);
  REQUIRE(work.report.notes.size() == 1);
  CHECK(work.report.notes.front().ends_with(
      "for the limit on the matches that are declined at one call"));
}

TEST_CASE("a call that a rule makes between two folds is left if its last bit may count") {
  const auto is_left = [](const std::string& last) {
    Options options = only(R"(rule late:
    match:   y = maximum(x, w)
    where:   w.is_stored
    rewrite: y = x + tanh(w)
)");
    options.only.emplace_back("fold");
    const std::unique_ptr<Program> program = program_of(
        fmt::format(R"(graph main(w: float32[2] = parameter("w", [0.5, 1.5]), x: float32[2]):
    return {}(maximum(x, w * 2)), floor(x), x + cos(w)
)",
                    last));
    const Report report = Pipeline(options).run(*program);
    return !report.fired.contains("late") ||
           print_graph(*program).find("tanh(") != std::string::npos;
  };
  CHECK(is_left("floor"));
  CHECK_FALSE(is_left("relu"));
}

TEST_CASE("a call is left for its last bit after a step has become its user") {
  Options options = only(R"(rule merge:
    match:
        kept = x + c
        other = c + x * w
    where:   w.is_stored and len(kept.users) == 1
    rewrite: other = kept
)");
  options.only.emplace_back("fold");
  const std::unique_ptr<Program> program =
      program_of(R"(graph main(w: float32[2] = parameter("w", [0.5, 0.5]), x: float32[2]):
    c = cos(w)
    return relu(x + c), floor(c + x * (w * 2))
)");
  CHECK(Pipeline(options).run(*program).fired.contains("merge"));
  CHECK(print_graph(*program).find("cos(") != std::string::npos);
}

TEST_CASE("only the part of a guard that reads a limit is blamed on it") {
  const auto notes = [](const std::string& guard) {
    const std::string rules =
        "@limit\noption most = 4\nrule r:\n    match: y = abs(x)\n    where: " + guard +
        "\n    rewrite: y = relu(x)\n";
    return work_of(only(rules), chain(0, "")).report.notes.size();
  };
  CHECK(notes("x.shape[0] <= most and x.ndim == 3") == 0);
  CHECK(notes("x.ndim == 3 and x.shape[0] < most") == 0);
  CHECK(notes("x.ndim == 1 and x.shape[0] <= most - 1") == 1);
}

TEST_CASE("a chain of appends becomes one cat, and is not rebuilt at every link") {
  constexpr std::size_t kLinks = 2000;
  for (const char* link : {"    h = cat([h, x * {0}])\n", "    h = cat([x * {0}, h])\n"}) {
    const Work work = work_of({.only = {"cat_of_cat"}}, chain(kLinks, link));
    CHECK(work.report.nodes_after == kLinks + 3);
    CHECK(work.operands <= 60 * kLinks);
  }
}

}  // namespace
}  // namespace reknit::engine
