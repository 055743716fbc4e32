// Random programs that are full of views and writes, under rules that keep values and heed nothing
// else. Whatever the gate lets through must behave as it did.

#include <algorithm>
#include <array>
#include <random>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "engine/graph/integrity.h"
#include "engine/io/text/text.h"
#include "engine/pipeline/pipeline.h"
#include "engine/tools/cases/behaviour.h"

namespace reknit::engine::cases {
namespace {

constexpr std::string_view kTowardsViews = R"(
rule drop_copy:
    match:   y = (clone | contiguous)(x, ...)
    rewrite: y = x
rule double_neg:
    match:   y = (neg | neg_)((neg | neg_)(x))
    rewrite: y = x
rule double_t:
    match:   y = t(t(x))
    rewrite: y = x
rule half_of_cat:
    match:   y = slice(cat([a, b], dim), dim, start, _)
    rewrite: y = a if start == 0 else b
rule add_zeros:
    match:   y = add(x, zeros_like(_))
    rewrite: y = x
rule stack_of_unbind:
    match:
        rows = unbind(x, dim)
        y = stack([*rows], d)
    rewrite: y = x.movedim(dim, d)
rule turn_product:
    match:   y = mul(x, 1)
    rewrite: y = x.t().sub(0).t()
rule twice_to_expand:
    match:   y = stack([row, row], 0)
    rewrite: y = row.expand([2, 2])
rule clone_in_cat:
    match:   y = cat([*before, clone(x), *after], dim)
    rewrite: y = cat([*before, x, *after], dim)
rule side_by_side:
    match:
        a = abs(x)
        b = relu(x)
    rewrite: a, b = stack([maximum(x, -x), clamp_min(x, 0)], 2).unbind(2)
)";

constexpr std::string_view kTowardsCopies = R"(
rule functional_add:
    match:   y = add_(x, c)
    rewrite: y = add(x, c)
rule copy_both:
    match:
        a = alias(x)
        b = t(x)
    rewrite:
        a = sub(x, 0)
        b = permute_copy(x, [1, 0])
rule copy_alias:
    match:   y = alias(x)
    rewrite: y = sub(x, 0)
rule copy_slice:
    match:   y = slice(x, dim, start, end)
    rewrite: y = index_select(x, dim, arange(start, end))
rule expand_to_stack:
    match:   y = expand(row, _)
    rewrite: y = stack([row, row], 0)
rule late_abs:
    match:   y = neg(abs(x))
    rewrite: y = minimum(x, -x)
)";

/// Each makes an `int32[2, 2]` of earlier ones, `{0}` and `{1}`. `{2}` is 0 or 1.
constexpr auto kRandomSteps = std::to_array<std::string_view>({
    "= neg({0})",
    "= neg({0})",
    "= neg(neg({0}))",
    "= abs({0})",
    "= relu({0})",
    "= mul({0}, 1)",
    "= add({0}, {1})",
    "= add({0}, {1})",
    "= zeros_like({0})",
    "= clone({0})",
    "= clone({0})",
    "= contiguous({0})",
    "= stack(unbind({0}, 0), {2})",
    "= stack([row, row], 0)",
    "= alias({0})",
    "= t({0})",
    "= t({0})",
    "= view(view({0}, [4]), [2, 2])",
    "= reshape(reshape({0}, [4]), [2, 2])",
    "= expand(select({0}, 0, {2}), [2, 2])",
    "= slice(cat([{0}, {1}], {2}), {2}, 0, 2)",
    "= slice(cat([clone({0}), clone({1})], {2}), {2}, 2, 4)",
    ": int32[2, 2] = as_strided({0}, [2, 2], [2, 1], 0)",
    "= neg_({0})",
    "= add_({0}, 7)",
    "= add_({0}, clone({1}))",
    "= expand(add_(select({0}, 0, {2}), 3), [2, 2])",
});

std::unique_ptr<Program> read_text(const std::string& text) {
  return read_graph(std::make_shared<dsl::Source>("random", text));
}

/// Writes one graph, and the subgraphs that it calls.
class RandomGraph {
 public:
  RandomGraph(std::mt19937& random, std::string name, std::string inputs,
              std::vector<std::string> values)
      : random_(random),
        name_(std::move(name)),
        text_(fmt::format("graph {}({}):\n", name_, inputs)),
        values_(std::move(values)) {}

  /// Makes subgraphs more frequent, and most of them branches on one of these inputs.
  RandomGraph&& branching_on(std::vector<std::string> predicates) && {
    predicates_ = std::move(predicates);
    return std::move(*this);
  }

  /// Fewer steps result where PyTorch would raise on some.
  std::string write(std::size_t steps, std::size_t outputs) && {
    for (std::size_t i = 0; i < steps; ++i) {
      const std::string value = fmt::format("v{}", i);
      if (name_ == "main" && pick(predicates_.empty() ? 24 : 8) == 0 ? add_call(value)
                                                                     : add_step(value))
        values_.push_back(value);
    }
    std::string returned = values_.back();
    for (std::size_t i = 1; i < outputs; ++i) {
      returned +=
          fmt::format(pick(2) == 0 ? fmt::runtime(", {}") : fmt::runtime(", sub({}, 1)"), any());
    }
    return returning(returned);
  }

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }

  /// Recent values are likelier, so that patterns form.
  std::string any() { return values_[values_.size() - 1 - pick(1 + pick(values_.size()))]; }

  std::string returning(const std::string& values) const {
    return fmt::format("{}    return {}\n{}", text_, values, subgraphs_);
  }

  static std::string type_of_output(const std::string& text) {
    return print_type(read_text(text)->graph.outputs(Graph::kMain).front().type());
  }

  bool add_step(const std::string& value) {
    const std::string_view step = kRandomSteps.at(pick(kRandomSteps.size()));
    const std::string a = any();
    const std::string b = any();
    const std::size_t length = text_.size();
    if (step.find("row") != std::string_view::npos)
      text_ += fmt::format("    row = select({}, 0, 1)\n", a);
    text_ += fmt::format("    {} {}\n", value, fmt::format(fmt::runtime(step), a, b, pick(2)));
    if (step.find("view(") == std::string_view::npos && step.find("_(") == std::string_view::npos)
      return true;
    try {
      read_text(returning(value));
      return true;
    } catch (const Error&) {
      text_.resize(length);
      return false;
    }
  }

  bool add_call(const std::string& value) {
    const std::string a = any();
    const std::string b = any();
    const std::string inputs =
        fmt::format("a: {}, b: {}", type_of_output(returning(a)), type_of_output(returning(b)));
    std::mt19937 twin = random_;
    const std::string body = RandomGraph(random_, "of_" + value, inputs, {"a", "b"}).write(4, 1);
    subgraphs_ += body;
    if (!predicates_.empty() && pick(3) != 0) {
      // The branches are alike, so that their results have one type.
      subgraphs_ += RandomGraph(twin, "or_" + value, inputs, {"a", "b"}).write(4, 1);
      text_ +=
          fmt::format("    [{0}]: [{1}] = higher_order.cond({2}, of_{0}, or_{0}, [{3}, {4}])\n",
                      value, type_of_output(body), predicates_[pick(predicates_.size())], a, b);
      return true;
    }
    text_ += fmt::format(
        "    [{0}]: [{1}] = higher_order.wrap_with_set_grad_enabled(False, of_{0}, {2}, {3})\n",
        value, type_of_output(body), a, b);
    return true;
  }

  std::mt19937& random_;
  std::string name_;
  std::string text_;
  std::string subgraphs_;
  std::vector<std::string> values_;
  std::vector<std::string> predicates_;
};

std::string random_program(unsigned seed) {
  std::mt19937 random(seed);
  const std::string inputs =
      R"(p: int32[2, 2] = buffer("p", [5, -6, 7, 8]), q: int32[2, 2] = buffer("q", tied=p), x: int32[2, 2])";
  const std::size_t steps = 4 + (random() % 10);
  const std::size_t outputs = 1 + (random() % 3);
  return RandomGraph(random, "main", inputs, {"p", "q", "x"}).write(steps, outputs);
}

/// Tallies the firings of one set of rules, so that none goes untested.
void check_random_programs(std::string_view rules, bool relax_strides) {
  constexpr unsigned kPrograms = 1000;
  const Pipeline pipeline({.rule_texts = {{"rules", std::string(rules)}},
                           .only = {"rules", "cse"},
                           .relax_strides = relax_strides});
  std::map<std::string, std::size_t> fired;
  unsigned compared = 0;
  for (unsigned i = 0; i < kPrograms; ++i) {
    const unsigned seed = (doctest::getContextOptions()->rand_seed * kPrograms) + i;
    const std::string text = random_program(seed);
    const auto program = read_text(text);
    const Report report = pipeline.run(*program);
    if (report.fired.empty()) continue;
    for (const auto& [name, count] : report.fired) fired[name] += count;

    const Comparison comparison = compare_behaviour(
        *read_text(text), *program, Definitions::prelude(), {.strides = relax_strides});
    compared += comparison.obstacle.empty() ? 1 : 0;
    std::vector<std::string> faults = verify_thoroughly(*program);
    faults.insert(faults.end(), comparison.differences.begin(), comparison.differences.end());
    const std::string result = print_graph(*program);
    if (!pipeline.run(*program).fired.empty()) faults.emplace_back("a second run fires");
    if (!faults.empty()) FAIL(fmt::format("{}\n{}-- becomes\n{}", faults.front(), text, result));
  }
  CHECK(compared > kPrograms / 8);
  CHECK(fired.size() == pipeline.catalog().chosen_rules().size() + 1);
}

/// Most of its values are constant, unless a write spoils them.
std::string random_constant_program(unsigned seed) {
  std::mt19937 random(seed);
  const std::string inputs =
      "p: int32[2, 2] = buffer([5, -6, 7, 8]), q: int32[2, 2] = buffer(tied=p), "
      "r: int32[2, 2] = constant([1, 2, -3, 4]), known: bool[] = buffer(True), "
      "asked: bool[], x: int32[2, 2]";
  const std::size_t steps = 4 + (random() % 12);
  return RandomGraph(random, "main", inputs, {"p", "q", "x", "r"})
      .branching_on({"known", "asked"})
      .write(steps, 1 + (random() % 3));
}

/// A write to a new constant would show only in the next call.
bool writes_folded_constant(const Program& program) {
  const AliasAnalysis storages(program);
  return std::ranges::any_of(program.signature.state, [&](const auto& entry) {
    return entry.second.path.starts_with("folded_") &&
           (storages.facts(entry.first) & AliasAnalysis::kWritten) != 0;
  });
}

void check_random_folding(const Options& options) {
  constexpr unsigned kPrograms = 250;
  const Pipeline pipeline(options);
  unsigned compared = 0;
  for (unsigned i = 0; i < kPrograms; ++i) {
    const std::string text =
        random_constant_program((doctest::getContextOptions()->rand_seed * kPrograms) + i);
    const auto program = read_text(text);
    const bool stored = pipeline.run(*program).fired.contains("fold");
    const Comparison comparison =
        compare_behaviour(*read_text(text), *program, Definitions::prelude(), {});
    compared += stored && comparison.obstacle.empty() ? 1 : 0;
    std::vector<std::string> faults = verify_thoroughly(*program);
    faults.insert(faults.end(), comparison.differences.begin(), comparison.differences.end());
    if (writes_folded_constant(*program)) faults.emplace_back("a folded constant is written");
    const std::string result = print_graph(*program);
    if (!pipeline.run(*program).fired.empty()) faults.emplace_back("a second run fires");
    if (!faults.empty()) FAIL(fmt::format("{}\n{}-- becomes\n{}", faults.front(), text, result));
  }
  CHECK(compared > kPrograms / 4);
}

TEST_CASE("random programs fold and behave as they did") {
  SUBCASE("with the shipped rules") { check_random_folding({}); }
  SUBCASE("alone") { check_random_folding({.only = {"fold"}}); }
  SUBCASE("when nothing is small") {
    check_random_folding({.only = {"fold"}, .settings = {{"fold.small_bytes", "0"}}});
  }
}

// `--rand-seed=N` gives other programs.
TEST_CASE("random programs behave as they did") {
  SUBCASE("when copies become views") { check_random_programs(kTowardsViews, false); }
  SUBCASE("when outputs may have any strides") { check_random_programs(kTowardsViews, true); }
  SUBCASE("when views become copies") { check_random_programs(kTowardsCopies, false); }
}

}  // namespace
}  // namespace reknit::engine::cases
