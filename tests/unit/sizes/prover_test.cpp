// Every simplification and every answer of the prover, against evaluation at all points of a grid.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "engine/symbolic/symbols.h"

namespace reknit::engine {
namespace {

constexpr std::array<std::string_view, 3> kNames = {"s0", "s1", "u0"};
using Point = std::array<std::int64_t, kNames.size()>;

/// Written without the engine's arithmetic. Absent on a division by zero.
std::optional<std::int64_t> reference(std::string_view function, std::int64_t a, std::int64_t b) {
  if (function == "Add") return a + b;
  if (function == "Mul") return a * b;
  if (function == "Min") return std::min(a, b);
  if (function == "Max") return std::max(a, b);
  if (b == 0) return std::nullopt;
  const auto quotient =
      static_cast<std::int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
  return function == "FloorDiv" ? quotient : a - (quotient * b);
}

/// An expression's value at each point.
using Values = std::vector<std::optional<std::int64_t>>;

Values combine(std::string_view function, Values a, const Values& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    a[i] = a[i] && b[i] ? reference(function, *a[i], *b[i]) : std::nullopt;
  }
  return a;
}

struct Sample {
  Size size;
  Values values;  // Of the expression as it was before any simplification.
};

/// Symbols with random ranges. The grid takes u0 beyond its range, as a failing assert would.
class World {
 public:
  explicit World(unsigned seed) : random_(seed) {
    std::array<std::vector<std::int64_t>, kNames.size()> axes;
    for (std::size_t i = 0; i < kNames.size(); ++i) {
      const bool from_data = kNames[i] == "u0";
      const std::int64_t min = pick(from_data ? -3 : 0, 3);
      const std::int64_t max = min + pick(0, 4);
      const bool bounded = pick(0, 1) == 1;
      symbols.declare({.name = std::string(kNames[i]),
                       .min = min,
                       .max = bounded ? std::optional(max) : std::nullopt,
                       .from_data = from_data});
      for (std::int64_t value = min; value <= max; ++value) axes[i].push_back(value);
      if (!bounded || from_data) axes[i].insert(axes[i].end(), {max + 1, 23});
      if (from_data) axes[i].insert(axes[i].end(), {min - 1, -9});
    }
    for (const std::int64_t s0 : axes[0]) {
      for (const std::int64_t s1 : axes[1]) {
        for (const std::int64_t u0 : axes[2]) points_.push_back({s0, s1, u0});
      }
    }
  }

  Sample sample(int depth) {
    static constexpr auto kFunctions = std::to_array<std::string_view>(
        {"Add", "Add", "Mul", "Mul", "FloorDiv", "FloorDiv", "PythonMod", "Min", "Max"});
    if (depth == 0) {
      const Size leaf = pick(0, 2) == 0 ? Size(pick(-3, 6)) : *symbols.find(kNames[pick(0, 2)]);
      return {leaf, evaluate(leaf)};
    }
    const std::string_view function = kFunctions[pick(0, kFunctions.size() - 1)];
    const Sample a = sample(depth - 1);
    const Sample b = sample(static_cast<int>(pick(0, depth - 1)));
    return {symbols.apply(function, std::array{a.size, b.size}),
            combine(function, a.values, b.values)};
  }

  Values evaluate(Size size) const {
    Values values(points_.size());
    if (size.is_static()) {
      std::ranges::fill(values, size.value());
      return values;
    }
    const Term term = decompose(size);
    if (term.kind == Term::Kind::Symbol) {
      const auto axis = std::ranges::find(kNames, term.text) - kNames.begin();
      std::ranges::transform(points_, values.begin(), [&](const Point& at) { return at[axis]; });
      return values;
    }
    values = evaluate(term.operands.front());
    for (const Size operand : std::span(term.operands).subspan(1)) {
      values = combine(term.text, values, evaluate(operand));
    }
    return values;
  }

  /// Whether `claim` holds at each point where both are defined.
  template <class Claim>
  bool everywhere(const Values& a, const Values& b, bool asserts_pass, const Claim& claim) const {
    const Symbol& u0 = *symbols.declared().back();
    for (std::size_t i = 0; i < points_.size(); ++i) {
      const std::int64_t data = points_[i].back();
      if (asserts_pass && (data < u0.min || data > u0.max.value_or(data))) continue;
      if (a[i] && b[i] && !claim(*a[i], *b[i])) return false;
    }
    return true;
  }

  Symbols symbols;

 private:
  std::int64_t pick(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }

  std::mt19937 random_;
  std::vector<Point> points_;
};

constexpr unsigned kWorlds = 150;
constexpr int kSamples = 40;

TEST_CASE("simplification keeps the value, and both spellings read back") {
  for (unsigned seed = 0; seed < kWorlds; ++seed) {
    World world(seed);
    for (int i = 0; i < kSamples; ++i) {
      const Sample sample = world.sample(1 + (i % 3));
      INFO("seed ", seed, ": ", to_string(sample.size));
      const auto is_kept = [](auto before, auto after) { return !before || before == after; };
      for (const Size size : {sample.size, world.symbols.parse(to_string(sample.size)),
                              world.symbols.parse(to_srepr(sample.size))}) {
        REQUIRE(std::ranges::equal(sample.values, world.evaluate(size), is_kept));
      }
    }
  }
}

TEST_CASE("every answer of the prover is true") {
  int answers = 0;
  for (unsigned seed = 0; seed < kWorlds; ++seed) {
    World world(seed);
    for (int i = 0; i < kSamples; ++i) {
      const Sample a = world.sample(1 + (i % 3));
      const Sample b = world.sample(i % 4 % 3);
      INFO("seed ", seed, ": ", to_string(a.size), " and ", to_string(b.size));
      const auto check = [&](Truth answer, bool asserts_pass, auto relation) {
        if (answer == Truth::Unknown) return;
        ++answers;
        REQUIRE(world.everywhere(a.values, b.values, asserts_pass,
                                 [&](auto x, auto y) { return relation(x, y) == proved(answer); }));
      };
      const auto asserted = [&](std::string_view relation) {
        return holds(world.symbols.apply(relation, std::array{a.size, b.size}));
      };
      check(at_most(a.size, b.size), true, std::less_equal());
      check(less(a.size, b.size), true, std::less());
      check(equal(a.size, b.size), true, std::equal_to());
      check(asserted("GreaterThan"), false, std::greater_equal());
      check(asserted("StrictGreaterThan"), false, std::greater());
      check(asserted("Unequality"), false, std::not_equal_to());
    }
  }
  // A prover that always said Unknown would be sound too.
  CHECK(answers > kWorlds * kSamples);
}

TEST_CASE("assuming that a tensor has elements changes no size where it has") {
  for (unsigned seed = 0; seed < kWorlds; ++seed) {
    World world(seed);
    for (int i = 0; i < kSamples; ++i) {
      const Sample extent = world.sample(i % 3);
      const Size size = (maximum(1, extent.size) * world.sample(1).size) + world.sample(2).size;
      INFO("seed ", seed, ": ", to_string(size), " with ", to_string(extent.size));
      const Values error = world.evaluate(assuming_elements(size, std::array{extent.size}) - size);
      REQUIRE(world.everywhere(extent.values, error, true, [](auto elements, auto difference) {
        return elements < 1 || difference == 0;
      }));
    }
  }
}

}  // namespace
}  // namespace reknit::engine
