#include <doctest/doctest.h>

#include "engine/io/text/text.h"
#include "engine/pipeline/catalog.h"
#include "engine/tools/check/check.h"

namespace reknit::engine::check {
namespace {

using doctest::Contains;
using enum Verdict::Kind;

/// Checks the last rule of `text`, in the company of its own rules and the default ones.
Verdict verdict_on(const std::string& text, Bounds bounds = {.tries = 1000}) {
  const Options options{.rule_texts = {{"mine", text}}};
  const Catalog catalog(options);
  const RuleBook company(catalog.compile(catalog.chosen_rules()));
  const dsl::Rule* last = nullptr;
  for (const dsl::Rule& rule : catalog.library().rules) last = rule.set == "mine" ? &rule : last;
  return Checker(catalog.library(), {}, reloader(catalog), bounds).check(*last, &company);
}

std::string rule_of(const std::string& match, const std::string& where,
                    const std::string& rewrite) {
  return "rule r:\n    match: " + match + (where.empty() ? "" : "\n    where: " + where) +
         "\n    rewrite: " + rewrite + "\n";
}

void check_refuted(const Verdict& verdict, const char* summary = "before and") {
  CHECK(verdict.kind == Wrong);
  CHECK(verdict.text.c_str() == Contains(summary));
  CHECK(verdict.counterexample.c_str() == Contains("graph main("));
}

void check_passed(const Verdict& verdict) {
  INFO(verdict.text, "\n", verdict.counterexample);
  CHECK(verdict.kind == Passed);
  CHECK(verdict.instances > 10);
}

TEST_CASE("labels refute a wrong movement of data, and settle a right one") {
  const std::string match = "y = stack([*unbind(x, dim)], d)";
  const Verdict right = verdict_on(rule_of(match, "", "y = x.movedim(dim, d)"));
  check_passed(right);
  CHECK(right.text.c_str() == Contains("for all values"));
  check_refuted(verdict_on(rule_of(match, "", "y = x.transpose(dim, d)"), {}));
}

TEST_CASE("the runs of the language get instances") {
  check_passed(
      verdict_on(rule_of("y = cat([unsqueeze(select(x, dim, k), dim) for k in range(n)], dim)",
                         "n == x.shape[dim]", "y = x")));
  check_passed(
      verdict_on(rule_of("y = cat([relu(t) for t in ts], dim)",
                         "all(t.dtype == y.dtype for t in ts)", "y = relu(cat(ts, dim))")));
  const std::string run =
      "\n        parts = split(x, sizes, dim)\n        y = cat([*a, *parts[i:j], *b], dim)";
  const std::string start = "y = cat([*a, slice(x, dim, sum(sizes[:i]), sum(sizes[:j])), *b], dim)";
  check_passed(verdict_on(rule_of(run, "j - i >= 2", start)));
  check_refuted(verdict_on(
      rule_of(run, "j - i >= 2", "y = cat([*a, slice(x, dim, 0, sum(sizes[i:j])), *b], dim)")));
}

TEST_CASE("arithmetic meets NaN, infinities, signed zero and integers") {
  check_refuted(verdict_on(rule_of("y = sub(x, x)", "", "y = zeros_like(x)")), "is nan before");
  check_refuted(verdict_on(rule_of("y = add(x, 0)", "", "y = x")), "is 0.0 before and -0.0 after");
  check_refuted(
      verdict_on(rule_of("y = floor_divide(mul(x, 2), 2)", "not x.is_floating_point()", "y = x")));
  check_passed(verdict_on(
      rule_of("y = add(x, 0)", "not (x.is_floating_point() or x.is_complex())", "y = x")));
}

TEST_CASE("in complex arithmetic, an infinity in one part spoils the other") {
  const auto on_complex = [](const std::string& match, const std::string& rewrite) {
    return verdict_on(rule_of(match, "y.is_complex()", rewrite));
  };
  for (const char* match : {"y = mul(x, 1)", "y = div(x, 1)"}) {
    const Verdict verdict = on_complex(match, "y = x");
    check_refuted(verdict, "`view_as_real(y)[");
    CHECK(verdict.counterexample.c_str() == Contains("# Input:  view_as_real(x) = ["));
  }
  check_refuted(on_complex("y = sub(x, 0)", "y = x"));
  check_passed(verdict_on(rule_of("y = neg(flip(neg(x), [0]))", "y.is_complex() and x.numel() < 16",
                                  "y = flip(x, [0])")));
  check_refuted(on_complex("y = neg(neg(x))", "y = x"), "is 0.0 before and -0.0 after");
  check_refuted(on_complex("y = flip(x, [0])", "y = x"));
  const Verdict unknown = on_complex("y = zeros_like(x)", "y = x");
  CHECK(unknown.kind == Unchecked);
  CHECK(unknown.text.c_str() == Contains("cannot be evaluated on complex numbers"));
}

TEST_CASE("a complex quotient undoes a product") {
  const auto verdict_for = [](const std::string& match) {
    const std::string where = "is_tensor(z) and x.dtype == complex64 and z.dtype == complex64";
    return verdict_on("@approx\n" + rule_of(match, where, "y = x"), {.tries = 2000});
  };
  check_passed(verdict_for("y = div(mul(x, z), z)"));
  check_refuted(verdict_for("y = div(mul(z, z), x)"));
}

TEST_CASE("some instances have dynamic sizes") {
  const Verdict right = verdict_on(
      rule_of("y = select(flip(x, [0]), 0, k)", "", "y = select(x, 0, x.shape[0] - 1 - k)"));
  check_passed(right);
  CHECK(right.text.c_str() == Contains("with dynamic sizes"));

  const std::string unproved = "not proved(x.shape[0] == 2) and not proved(x.shape[0] > 2)";
  const Verdict wrong = verdict_on(rule_of("y = flip(x, [0])", unproved, "y = x"), {});
  check_refuted(wrong);
  const std::string& text = wrong.counterexample;
  CHECK(text.c_str() == Contains("# Input:  x = [1.0, 2.0]"));
  const auto graph = std::make_shared<dsl::Source>("case", text.substr(text.find("symbol ")));
  CHECK(read_graph(graph)->types.symbols().declared().size() == 1);
}

TEST_CASE("only @approx allows rounding, and it allows nothing more") {
  const std::string regrouped =
      rule_of("y = (a * b) * c", "all(is_tensor(t) and t.dtype == float32 for t in [a, b, c])",
              "y = a * (b * c)");
  check_refuted(verdict_on(regrouped), "`@approx` allows");
  check_passed(verdict_on("@approx\n" + regrouped));
  check_refuted(verdict_on("@approx\n" + rule_of("y = gelu(x)", "", "y = x * sigmoid(x * 1.702)")));
}

TEST_CASE("a rule may state its tolerance") {
  const std::string rough =
      rule_of("y = gelu(x)", "x.dtype == float32", "y = x * sigmoid(x * 1.702)");
  check_passed(verdict_on("@approx(3e-2)\n" + rough));
  check_refuted(verdict_on("@approx(1e-3)\n" + rough));
}

TEST_CASE("@finite keeps NaN and infinities away, and nothing else") {
  const std::string zero = rule_of("y = sub(x, x)", "not x.is_complex()", "y = zeros_like(x)");
  check_refuted(verdict_on(zero));
  check_passed(verdict_on("@finite\n" + zero));
  check_refuted(verdict_on("@finite\n" + rule_of("y = add(x, 0)", "", "y = x")), "-0.0");
}

TEST_CASE("any op and chains get instances") {
  const std::string any = "y = flip((f := _)(x), dims)";
  check_passed(
      verdict_on(rule_of(any, "f.is_pointwise and x.dtype == int64", "y = f(flip(x, dims))")));
  check_refuted(verdict_on(rule_of(any, "x.dtype == int64", "y = f(flip(x, dims))"), {}));
  const std::string real = "not x.is_complex()";
  check_passed(
      verdict_on(rule_of("y = neg((path := chain(flip | permute))(neg(x)))", real, "y = path(x)")));
  const std::string long_one = "y = neg((path := chain(flip | relu))(neg(x)))";
  check_refuted(verdict_on(rule_of(long_one, real + " and len(path) == 3", "y = path(x)")));
}

TEST_CASE("guards on patterns and on data get instances") {
  check_passed(verdict_on(rule_of("y = abs(x)", "matches(x, abs(_))", "y = x")));
  check_refuted(verdict_on(rule_of("y = abs(x)", "matches(x, neg(_))", "y = x")));
  const std::string choice = "y = where(mask, a, _)";
  check_passed(verdict_on(rule_of(choice, "value(all(mask))", "y = a")));
  check_refuted(verdict_on(rule_of(choice, "value(any(mask))", "y = a")));
}

TEST_CASE("a narrow guard is aimed at") {
  const std::string narrow =
      "x.ndim == 5 and x.shape[1] == 11 and x.shape[3] == x.shape[4] and x.dtype == int8";
  check_refuted(verdict_on(rule_of("y = flip(x, [1])", narrow, "y = x"), {}));
  check_refuted(
      verdict_on(rule_of("y = neg(x)", R"(x.device.type == "cuda" and x.meta["mark"])", "y = x")));
}

TEST_CASE("an option that asks for large sizes is lowered") {
  const Verdict verdict = verdict_on("option least = 1000000\n" +
                                     rule_of("y = neg(x)", "x.shape[0] >= least", "y = x"));
  check_refuted(verdict);
  CHECK(verdict.counterexample.c_str() == Contains("set: rules.least=3"));
}

TEST_CASE("what the gate would decline for its cost or its memory hides no fault") {
  check_refuted(verdict_on("@cheaper\n" + rule_of("y = alias(x)", "", "y = flip(x, [0])")));
  check_refuted(verdict_on(rule_of("y = relu_(x)", "", "y = x")));
}

TEST_CASE("a replacement of another type is skipped, and a rule with no other is a fault") {
  CHECK(verdict_on(rule_of("y = expand(x, _)", "", "y = x")).text.c_str() ==
        Contains("of another type"));
  const Verdict never = verdict_on(rule_of("y = unsqueeze(x, _)", "", "y = x"));
  CHECK(never.kind == Wrong);
  CHECK(never.text.c_str() == Contains("can never fire"));
}

TEST_CASE("a few declined instances are no fault") {
  const Verdict verdict = verdict_on(rule_of("y = unsqueeze(x, _)", "", "y = x"), {.tries = 20});
  CHECK(verdict.kind == Unchecked);
  CHECK(verdict.text.c_str() == Contains("too few graphs were tried"));
}

TEST_CASE("a rule that keeps the type only of empty tensors is a fault, unless it asks for them") {
  const Verdict off_by_one =
      verdict_on(rule_of("y = slice(x, dim, a, b)", "", "y = slice(x, dim, a + 1, b)"));
  CHECK(off_by_one.kind == Wrong);
  CHECK(off_by_one.text.c_str() == Contains("only on empty tensors"));
  check_passed(verdict_on(rule_of("y = sin(x)", "x.numel() == 0", "y = x")));
}

TEST_CASE("a deleted assert is evaluated wherever the gate would let it go") {
  const Verdict verdict =
      verdict_on(rule_of("check = _assert_tensor_metadata(...)", "", "del check"));
  check_passed(verdict);
  CHECK(verdict.text.c_str() == Contains("declined"));
  const std::string false_claim = "check = _assert_tensor_metadata(x, dtype=int64)";
  CHECK(verdict_on(rule_of(false_claim, "x.dtype != int64", "del check")).kind == Wrong);
}

TEST_CASE("a replacement must not raise") {
  check_refuted(verdict_on(rule_of("y = mul(x, 0)", "x.dtype == int64", "y = remainder(x, x)")),
                "raises");
}

TEST_CASE("a declared op means its body, in a pattern too") {
  const std::string op = "op \"my::twice(Tensor x) -> Tensor\":\n    return x + x\n";
  check_passed(verdict_on(op + rule_of("y = add(x, x)", "", "y = my.twice(x)")));
  check_passed(verdict_on(op + rule_of("y = neg(my.twice(x))", "", "y = neg(x + x)")));
  check_refuted(verdict_on(op + rule_of("y = mul(x, x)", "", "y = my.twice(x)")));
}

TEST_CASE("what cannot be checked is never passed") {
  const auto check_unchecked = [](const std::string& text, const char* reason) {
    const Verdict verdict = verdict_on(text, {.tries = 300});
    CHECK(verdict.kind == Unchecked);
    CHECK(verdict.text.c_str() == Contains(reason));
  };
  const std::string op = "op \"my::f(Tensor x) -> Tensor\"\n";
  check_unchecked("@lowering\n" + rule_of("y = neg(x)", "", "y = x"), "@lowering");
  check_unchecked(rule_of("y = neg(x)", "x.ndim < 0", "y = x"), "none satisfied `x.ndim < 0`");
  check_unchecked(op + rule_of("y = neg(x)", "", "y = my.f(x)"), "has no body");
  check_unchecked(op + rule_of("y = my.f(x)", "", "y = x"), "has no body");
  check_unchecked("op \"my::f(Tensor x) -> Tensor\":\n    return fake(x.shape, x.dtype)\n" +
                      rule_of("y = neg(x)", "", "y = neg(my.f(x))"),
                  "my.f");
  check_unchecked(rule_of("y = lgamma(x)", "", "y = x"), "lgamma");
  check_unchecked(rule_of("y = (alias | lgamma)(x)", "", "y = x"), "lgamma");
  check_unchecked(rule_of("y = (alias | fft_fft)(x)", "", "y = x"), "fft_fft");
}

TEST_CASE("an example must fire, and keep its values") {
  const auto with_example = [](const std::string& where, const std::string& type) {
    return verdict_on(rule_of("y = flip(x, [0])", where, "y = x") + "    example:\n        x: " +
                          type + "\n        return relu(flip(x, [0]))\n",
                      {.tries = 200});
  };
  CHECK(with_example("x.shape[0] == 1", "float32[1, 3]").kind == Passed);
  const Verdict idle = with_example("x.shape[0] == 1", "float32[2]");
  CHECK(idle.kind == Wrong);
  CHECK(idle.text == "it does not fire on its example: `x.shape[0] == 1` does not hold");
  check_refuted(with_example("x.shape[0] % 7 == 1 and x.shape[0] // 9 != 0 or x.shape[0] == 1",
                             "float32[15]"),
                "on its example");
}

TEST_CASE("a lowering is judged by its example, and warned of if it loops") {
  const std::string lowering =
      "@lowering\n" + rule_of("y = cat(xs, dim)", "", "y = concat(xs, dim)");
  const std::string example = "    example:\n        x: float32[2]\n        return ";
  const Verdict looping = verdict_on(lowering + example + "cat([x, x])\n");
  CHECK(looping.kind == Passed);
  CHECK(looping.warnings == std::vector<std::string>{"`r` loops with `concat_is_cat`"});
  CHECK(verdict_on(lowering + example + "stack([x, x])\n").kind == Wrong);
}

TEST_CASE("shadows and loops are warned of") {
  const std::string twice = "rule first:\n    match: y = t(t(x))\n    rewrite: y = x\n";
  CHECK(verdict_on(twice).warnings.empty());
  const Verdict shadowed = verdict_on(twice + rule_of("y = t(t(x))", "x.ndim == 2", "y = x"));
  REQUIRE(shadowed.warnings.size() == 1);
  CHECK(shadowed.warnings[0].c_str() == Contains("is shadowed"));
  CHECK(shadowed.warnings[0].c_str() == Contains("`first`"));
  const Verdict looping = verdict_on(rule_of("y = cat(xs, dim)", "", "y = concat(xs, dim)"));
  CHECK(looping.warnings == std::vector<std::string>{"`r` loops with `concat_is_cat`"});
}

TEST_CASE("lists get as long as a guard asks") {
  const std::string in_two = "y = cat([stack(xs[:5], dim), stack(xs[5:], dim)], dim)";
  check_passed(verdict_on(rule_of("y = stack(xs, dim)", "len(xs) > 5", in_two)));
  check_passed(verdict_on(rule_of("y = stack(xs, dim)", "len(xs) > 32", in_two)));
  check_refuted(verdict_on(
      rule_of("y = cat(xs, dim)", "len(xs) > 16", "y = cat([*xs[16:], *xs[:16]], dim)")));
  check_refuted(verdict_on(rule_of("parts = split(x, sizes, dim)", "len(sizes) == 9",
                                   "parts = split(flip(x, [dim]), sizes, dim)")));
}

TEST_CASE("a counterexample is small, can be read back, and is the same in every run") {
  const std::string rule =
      rule_of("y = permute(permute(x, a), b)", "", "y = permute(x, [b[k] for k in a])");
  const std::string text = verdict_on(rule, {}).counterexample;
  CHECK(text == verdict_on(rule, {}).counterexample);
  CHECK(text.c_str() == Contains("float32[2, 2, 2]"));
  CHECK(text.c_str() == Contains("# Before: y = [[["));
  const auto graph = std::make_shared<dsl::Source>("case", text.substr(text.find("graph main")));
  CHECK(read_graph(graph)->graph.call_count() <= 3);
}

}  // namespace
}  // namespace reknit::engine::check
