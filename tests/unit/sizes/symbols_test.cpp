#include "engine/symbolic/symbols.h"

#include <array>
#include <limits>
#include <string>

#include <doctest/doctest.h>

#include "reknit/error.h"

namespace reknit::engine {
namespace {

struct SomeSymbols {
  Symbols symbols;
  Size s0 = symbols.declare({.name = "s0", .min = 2, .hint = 7});
  Size s1 = symbols.declare({.name = "s1", .min = 1, .max = 64, .hint = 3});
  Size s2 = symbols.declare({.name = "s2", .min = 0});
  Size u0 = symbols.declare({.name = "u0", .min = 0, .max = 10, .from_data = true});

  std::string simplified(std::string_view text) { return to_string(symbols.parse(text)); }
  Truth decide(std::string_view text) { return holds(symbols.parse(text)); }
};

std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST_CASE("static sizes divide as Python's integers do") {
  CHECK(floor_divide(-7, 2) == -4);
  CHECK(floor_divide(7, -2) == -4);
  CHECK(floor_divide(-8, -2) == 4);
  CHECK(modulo(-7, 2) == 1);
  CHECK(modulo(7, -2) == -1);
  CHECK_THROWS_AS(floor_divide(1, 0), SizeError);
  CHECK_THROWS_AS(Size(std::numeric_limits<std::int64_t>::max()) + 1, SizeError);
}

TEST_CASE_FIXTURE(SomeSymbols, "equal polynomials are one size") {
  CHECK((s0 + s1) * (s0 - s1) == s0 * s0 - s1 * s1);
  CHECK(s0 + 3 - s0 == 3);
  CHECK(symbols.parse("(s0 - 1) // 2 + 1") == floor_divide(s0 + 1, 2));
  CHECK(maximum(s0, s2) == maximum(s2, s0));
}

TEST_CASE_FIXTURE(SomeSymbols, "division and extrema simplify where that is provable") {
  CHECK(simplified("12*s0 // 4") == "3*s0");
  CHECK(simplified("s0*s1 // s0") == "s1");
  CHECK(simplified("s2*s1 // s2") == "(s1*s2) // s2");
  CHECK(simplified("(s0*s1 + s1) // (s0 + 1)") == "s1");
  CHECK(simplified("(2*s0 + 1) // 4") == "s0 // 2");
  CHECK(simplified("s0 // 2 // 3") == "s0 // 6");
  CHECK(simplified("s1 // 65") == "0");
  CHECK(simplified("(6*s0 + 5) % 3") == "2");
  CHECK(simplified("Max(1, s0)") == "s0");
  CHECK(simplified("Max(1, s2)") == "Max(1, s2)");
  CHECK(simplified("Min(s0*s1, s0, Min(s0 + 1, s2))") == "Min(s0, s2)");
  CHECK(minimum(u0, std::numeric_limits<std::int64_t>::max()) == u0);
}

TEST_CASE_FIXTURE(SomeSymbols, "the prover decides over the whole of the ranges") {
  for (const char* fact :
       {"s0*s1 >= s0", "s0*s0 >= 2*s0", "s2 // 3 <= s2", "s2 // s1 <= s2", "s1*(s2 // s1) <= s2",
        "s0 // 2 < s0", "s0 // 2 <= (s0 + 1) // 2", "s2 % s0 < s0", "s2 % s0 <= s2",
        "Min(s0, s2) <= Max(s0, s1)", "s0 - Min(s0, s2) >= 0", "2*s0 != 2*s2 + 1", "s1 <= 64",
        "And(s0 > 1, Or(s2 > 1, Not(s1 > 64)))", "true"}) {
    CAPTURE(fact);
    CHECK(decide(fact) == Truth::True);
  }
  for (const char* open : {"s0 == 7", "s0*s2 >= s0", "s0 // 2 * 2 == s0", "s1 < 64", "s0 >= s1"}) {
    CAPTURE(open);
    CHECK(decide(open) == Truth::Unknown);
  }
  CHECK(decide("s0 + s1 < 3") == Truth::False);
}

TEST_CASE("bounds that overflow prove nothing false") {
  Symbols symbols;
  const std::int64_t large = std::int64_t{1} << 40;
  const Size x = symbols.declare({.name = "s0", .min = large, .max = 2 * large});
  const Size y = symbols.declare({.name = "s1", .min = large, .max = 2 * large});
  CHECK(less(0, x * x * y) == Truth::True);
  CHECK(at_most(x * x * x, y * y * y) == Truth::Unknown);
  CHECK(equal(x * x, y * y) == Truth::Unknown);
}

TEST_CASE_FIXTURE(SomeSymbols, "an assert is not proved by the range that it establishes") {
  CHECK(at_most(0, u0) == Truth::True);
  CHECK(equal(maximum(u0, 0), u0) == Truth::True);
  for (const char* assertion :
       {"u0 >= 0", "u0 <= 10", "Max(u0, 0) == u0", "u0 // 11 == 0", "u0 % 11 == u0"}) {
    CAPTURE(assertion);
    CHECK(decide(assertion) == Truth::Unknown);
  }
  CHECK(decide("u0 + 1 > u0") == Truth::True);
  CHECK(depends_on_data(s0 + floor_divide(u0, 2)));
  CHECK_FALSE(depends_on_data(s0 + u0 - u0));
}

TEST_CASE_FIXTURE(SomeSymbols, "floats are not reasoned about as integers") {
  for (const char* open : {"zuf0 == zuf0", "zuf0 + 1 > zuf0", "0*zuf0 == 0", "2*(s0 / 2) != 3",
                           "2*Symbol('x') != 1", "2*Pow(s0, -1) != 1", "2*Mystery(s0) != 1",
                           "2*Rational(1, 2) != 1", "2*Max(0.5, s2) != 1"}) {
    CAPTURE(open);
    CHECK(decide(open) == Truth::Unknown);
  }
  CHECK(decide("2*TruncToInt(zuf0) != 1") == Truth::True);
}

TEST_CASE_FIXTURE(SomeSymbols, "undeclared symbols are known by their names") {
  CHECK(decide("s9 >= 0") == Truth::True);
  CHECK(decide("Symbol('s8', positive=True, integer=True) >= 1") == Truth::Unknown);
  CHECK(depends_on_data(symbols.parse("u9")));
  CHECK(symbols.declared().back()->name == "u9");
  CHECK_THROWS_AS(symbols.declare({.name = "s0"}), Error);
  CHECK_THROWS_AS(symbols.declare({.name = "a'b"}), Error);
  CHECK_THROWS_AS(symbols.declare({.name = "s5", .min = 2, .max = 1}), Error);
}

TEST_CASE_FIXTURE(SomeSymbols, "parsed text keeps its spelling, and infix text reads back") {
  const char* const piecewise =
      "Piecewise(ExprCondPair(Integer(1), Equality(Symbol('u0', integer=True), Integer(1))), "
      "ExprCondPair(Integer(0), true))";
  for (const char* srepr : {"Symbol('s2', nonnegative=True, integer=True)",
                            "Mul(Symbol('s0', positive=True, integer=True), Integer(2))",
                            "Pow(Symbol('s0', positive=True, integer=True), Integer(2))",
                            "Mod(Symbol('u0', integer=True), Integer(2))",
                            "Float('1.5', precision=53)", "OpaqueUnaryFn_sqrt(Symbol('zuf0'))",
                            "Integer(-9223372036854775808)", "Rational(-1, 2)", piecewise}) {
    const Size size = symbols.parse(srepr);
    CHECK(to_srepr(size) == srepr);
    CHECK(symbols.parse(to_string(size)) == size);
  }
  CHECK(to_srepr(s2 + 1) == "Add(Integer(1), Symbol('s2', nonnegative=True, integer=True))");
}

TEST_CASE_FIXTURE(SomeSymbols, "an expression comes apart one level deep") {
  const Term sum = decompose(2 * s0 * s1 + 1);
  REQUIRE(sum.kind == Term::Kind::Sum);
  CHECK(sum.operands == std::vector<Size>{2 * s0 * s1, 1});
  CHECK(decompose(sum.operands[0]).operands == std::vector<Size>{2, s0, s1});
  CHECK(decompose(floor_divide(s0, 2)).text == "FloorDiv");
  CHECK(decompose(s0).text == "s0");
}

TEST_CASE_FIXTURE(SomeSymbols, "hints evaluate") {
  CHECK(hint(symbols.parse("Max(s0 // 2, 1) * s1 + s0 % 4")) == 12);
  CHECK_FALSE(hint(s0 + s2));
  CHECK_FALSE(hint(symbols.parse("s0 // (s1 - 3)")));
}

TEST_CASE_FIXTURE(SomeSymbols, "malformed and hostile text is an error") {
  CHECK_THROWS_WITH_AS(symbols.parse("s0 + * 2"),
                       "cannot read the expression `s0 + * 2`: it is malformed at character 6",
                       Error);
  for (const std::string& text :
       {std::string(), std::string("Add(s0,"), std::string("s0 s1"), std::string("Integer(x)"),
        std::string("Symbol('a b')"), std::string("Symbol('s0')"), std::string("exec('f()')"),
        repeated("(", 100'000), repeated("-", 100'000) + "1", "s0" + repeated(" / 2", 100'000)}) {
    CAPTURE(text.substr(0, 20));
    CHECK_THROWS_AS(symbols.parse(text), Error);
  }
}

TEST_CASE_FIXTURE(SomeSymbols, "what has no small normal form stays opaque") {
  CHECK(decompose(symbols.parse("(s0 + s1 + s2 + u0 + 1) ** 60")).text == "Pow");
  CHECK(decompose(symbols.parse("s0 // 0")).text == "FloorDiv");
  CHECK(decompose(symbols.parse("9223372036854775807 * 2")).text == "Mul");
}

}  // namespace
}  // namespace reknit::engine
