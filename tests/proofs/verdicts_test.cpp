#include <doctest/doctest.h>

#include "engine/pipeline/catalog.h"
#include "engine/tools/prove/prove.h"
#include "reknit/error.h"

namespace reknit::engine::prove {
namespace {

using doctest::Contains;
using enum Proof::Kind;

/// Of the last rule of `text`, by the solver alone.
Proof proof_of(const std::string& text, const ProofBounds& bounds = {.max_rank = 2}) {
  const Catalog catalog(Options{.rule_texts = {{"mine", text}}});
  const dsl::Rule* last = nullptr;
  for (const dsl::Rule& rule : catalog.library().rules) last = rule.set == "mine" ? &rule : last;
  return Prover(catalog.library(), {}, bounds).prove(*last);
}

std::string rule_of(const std::string& match, const std::string& where,
                    const std::string& rewrite) {
  return "rule r:\n    match: " + match + (where.empty() ? "" : "\n    where: " + where) +
         "\n    rewrite: " + rewrite + "\n";
}

void expect(Proof::Kind kind, const std::string& text, const char* words) {
  const Proof proof = proof_of(text);
  INFO(text, proof.text, "\n", proof.counterexample);
  CHECK(proof.kind == kind);
  CHECK((proof.text + proof.counterexample).c_str() == Contains(words));
}

void expect_proved(const std::string& text) {
  expect(Proved, text, "for all sizes and values, up to rank 2, 2 pieces");
}

TEST_CASE("a rule that is wrong for one value is refuted with that value") {
  const auto filling = [](const std::string& value) {
    return rule_of("y = masked_fill(x, eq(x, 50256), " + value + ")", "x.dtype == int64",
                   "y = clone(x)");
  };
  expect(Wrong, filling("0"), "50256");
  expect_proved(filling("50256"));
  expect(Wrong, rule_of("y = clamp(x, -70000, 70000)", "x.dtype == int32", "y = clone(x)"),
         "70000 before");
}

TEST_CASE("a rule that is wrong only at large sizes is refuted there") {
  const auto rolling = [](const std::string& amount) {
    return rule_of("y = roll(x, [k], [d])", "0 < k < x.shape[d]",
                   "y = cat([slice(x, d, x.shape[d] - " + amount + ", x.shape[d]), " +
                       "slice(x, d, 0, x.shape[d] - " + amount + ")], d)");
  };
  expect(Wrong, rolling("k % 64"), "float32[6");
  expect_proved(rolling("k"));
  expect(Wrong,
         "@approx\n" + rule_of("y = sum(x, [d])", "",
                               "y = sum(slice(x, d, 0, x.shape[d] - x.shape[d] // 24), [d])"),
         "[24]");
}

TEST_CASE("what the solver has no values for is tried at larger sizes") {
  expect(Wrong,
         rule_of("y = sum(x, [0], dtype=int8).to(int64)", "x.dtype == bool", "y = sum(x, [0])"),
         "before and");
  const auto counting = [](const std::string& most) {
    return rule_of("y = arange(n).to(int8).to(int64)", "0 < n <= " + most, "y = arange(n)");
  };
  expect_proved(counting("128"));
  expect(Wrong, counting("129"), "-128");
}

TEST_CASE("floats are exact, unless the rule is approximate") {
  const std::string rule = rule_of("y = add(x, 0.0)", "x.dtype == float32", "y = x");
  expect(Wrong, rule, "-0.0");
  expect(Proved, "@approx\n" + rule, "over the reals");
}

TEST_CASE("integers wrap") {
  expect(Wrong, rule_of("y = gt(add(x, 1), x)", "x.dtype == int32", "y = eq(x, x)"), "2147483647");
  // An approximate rule may round floats, and no more.
  for (const std::string& rule :
       {rule_of("y = x.to(int8).to(int64)", "x.dtype == int64", "y = clone(x)"),
        rule_of("y = x.to(uint8).to(float32)", "x.dtype == int8", "y = x.to(float32)"),
        rule_of("y = lt(x, 1000)", "x.dtype == int8", "y = lt(x.to(int64), 1000)"),
        rule_of("y = gt(add(x, 1), x)", "x.dtype == int32", "y = eq(x, x)"),
        rule_of("y = mul(x, x).to(float32)", "x.dtype == int64", "y = x.to(float32) * x")})
    CHECK_MESSAGE(proof_of("@approx\n" + rule).kind != Proved, rule);
  expect(Proved,
         "@approx\n" + rule_of("y = mul(add(x, z), 3)", "x.dtype == z.dtype == int8",
                               "y = add(mul(x, 3), mul(z, 3))"),
         "over the reals");
}

TEST_CASE("a verdict names its axioms") {
  const Proof proof = proof_of(rule_of("y = pow(x, 1)", "x.dtype == float32", "y = x"));
  CHECK(proof.kind == Proved);
  REQUIRE(proof.axioms.size() == 1);
  CHECK(proof.text.c_str() == Contains(proof.axioms.front().c_str()));
}

TEST_CASE("a rule without an instance is unproved") {
  expect(Unproved, rule_of("y = flip(x, [d])", "x.ndim > 2", "y = x"), "no instance");
  expect(Unproved, rule_of("y = flip(x, [d])", "x.shape[d] == 0", "y = x"), "no instance");
}

TEST_CASE("an op without a meaning leaves a rule unproved") {
  expect(Unproved, rule_of("y = amax(clone(x), [d])", "", "y = amax(x, [d])"),
         "`amax` has no meaning");
}

TEST_CASE("the body of a declared op is its meaning") {
  const std::string op =
      "op \"mine::mirror(Tensor x) -> Tensor\":\n"
      "    return tabulate([x.at([x.shape[0] - 1 - i[0], *i[1:]]) for i in indices(x.shape)], "
      "x.dtype)\n";
  expect_proved(op + rule_of("y = flip(x, [0])", "x.ndim > 0", "y = mine.mirror(x)"));
  CHECK(proof_of(op + rule_of("y = flip(x, [d])", "x.ndim > 0", "y = mine.mirror(x)")).kind !=
        Proved);
}

TEST_CASE("a contract is proved before a rule rests on it") {
  const auto with_contract = [](const std::string& second) {
    return "pattern mirrored(x):\n    match: flip(x, [0])\n    match: " + second +
           "\n    means: flip(x, [0])\n" + rule_of("y = flip(mirrored(x), [0])", "", "y = x");
  };
  expect_proved(with_contract("flip(clone(x), [0])"));
  expect(Unproved, with_contract("flip(x, [1])"), "what `mirrored` means is unproved");
}

TEST_CASE("without z3, the error says what to install") {
  CHECK_THROWS_WITH_AS(proof_of(rule_of("y = clone(x)", "", "y = x"), {.solver = "no-such-z3"}),
                       Contains("pip install z3-solver"), Error);
}

}  // namespace
}  // namespace reknit::engine::prove
