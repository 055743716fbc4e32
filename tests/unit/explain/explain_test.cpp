#include "engine/tools/explain/explain.h"

#include <doctest/doctest.h>

#include "engine/io/text/text.h"
#include "reknit/reknit.h"

namespace reknit::engine {
namespace {

using doctest::Contains;

/// A program, and the rules `mine` with whatever else the options choose.
class Workbench {
 public:
  Workbench(const std::string& rules, const std::string& graph,
            Options options = {.only = {"mine"}})
      : pipeline_(with(rules, std::move(options)), Catalog::Extent::Needed),
        program_(read_graph(std::make_shared<dsl::Source>("g", graph))) {}

  Program& program() { return *program_; }
  const Pipeline& pipeline() const { return pipeline_; }

  doctest::String rule(const std::string& name = "r", const std::string& node = "") {
    return explain_rules(program(), pipeline(), {&name, 1}, node).front().text.c_str();
  }
  doctest::String node(const std::string& name) {
    return explain_node(program(), pipeline(), name).text.c_str();
  }

 private:
  static Options with(const std::string& rules, Options options) {
    options.rule_texts.push_back({"mine", rules});
    return options;
  }

  Pipeline pipeline_;
  std::unique_ptr<Program> program_;
};

/// The rule `r`, with its pattern on line 2 and its condition on line 3.
std::string rule_text(const std::string& pattern, const std::string& condition = "True",
                      const std::string& replacement = "x") {
  return "rule r:\n    match: y = " + pattern + "\n    where: " + condition +
         "\n    rewrite: y = " + replacement + "\n";
}

std::string graph_text(std::initializer_list<const char*> lines) {
  std::string text = "graph main(x: float32[4, 6], z: float32[4, 6]):\n";
  for (const char* line : lines) text += std::string("    ") + line + '\n';
  return text;
}

TEST_CASE("a miss has the rule's line, the node and what was found") {
  Workbench bench(rule_text("neg(neg(x))"),
                  graph_text({"a = neg(x)", "b = clone(a)", "c = neg(b)", "return c"}));
  CHECK(bench.rule() == R"(`r` does not fire.

mine:2:20: this needs `neg`, but finds `clone`
    match: y = neg(neg(x))
                   ^~~~~~
  `a` is such a call, but `b` stands between
  at    c = neg(b)
  found b = clone(a)

1 more miss is further off; `--node NAME` asks about one node.
)");
}

TEST_CASE("arguments that differ are named with both values") {
  const std::string graph = graph_text({"a = add(x, z, alpha=2)", "return a"});
  CHECK(Workbench(rule_text("add(x, _)"), graph).rule() ==
        Contains("`alpha` of `a` is 2, but this needs 1"));
  CHECK(Workbench(rule_text("add(x, x, ...)"), graph).rule() ==
        Contains("`other` of `a` is z, but this needs x"));
}

TEST_CASE("a condition without a value says which part has none, and why") {
  const std::string graph = graph_text({"return neg(x)"});
  const auto said_of = [&](const std::string& condition) {
    return Workbench(rule_text("neg(x)", condition), graph).rule();
  };
  CHECK(said_of("x.ndim + x.shape[2] > 0") ==
        Contains("mine:3:21: this has no value: the index 2 is out of range for [4, 6]"));
  CHECK(said_of("x.meta[\"key\"] == 1") == Contains("there is no tag \"key\""));
  CHECK(said_of("value(sum(x)) > 0") == Contains("`x` is not constant"));
}

TEST_CASE("a chain that ends early says where") {
  const std::string graph = graph_text({"a = flip(neg(x), [0])", "return neg(flip(a, [1])), a"});
  CHECK(Workbench(rule_text("neg(chain(flip)(neg(x)))"), graph).rule() ==
        Contains("the chain ends at `a`, which has another user"));
}

TEST_CASE("phases and @once are given as reasons") {
  const std::string graph = graph_text({"return neg(x)"});
  const std::string early = rule_text("mul(x, -1)", "True", "rsub(x, 0)");
  const std::string late =
      "@phase(2)\nrule late:\n    match: y = neg(x)\n    rewrite: y = x * -1\n";
  CHECK(Workbench(early + late, graph).rule("late") == Contains("fires once in phase 2"));
  CHECK(Workbench(early + late, graph).rule() == Contains("only once its phase 0 is over"));
  CHECK(Workbench("@once\n" + rule_text("neg(x)", "True", "neg(neg(neg(x)))"), graph).rule() ==
        Contains("`@once`"));
}

TEST_CASE("all the alternatives of a choice are named, where the rule asks for it") {
  const std::string pattern = "pattern signed(x):\n    match: abs(x)\n    match: neg(x)\n";
  CHECK(Workbench(rule_text("relu(signed(x))") + pattern, graph_text({"return relu(exp(x))"}))
            .rule() == Contains("mine:2:21: this needs `abs` or `neg`, but finds `exp`"));
}

TEST_CASE("a failed guard is narrowed to its false part, inside helpers too") {
  const std::string graph = graph_text({"h = neg(x)", "y = neg(h)", "return y, h"});
  const doctest::String users =
      Workbench(rule_text("neg(h := neg(x))", "x.ndim == 2 and len(h.users) == 1"), graph).rule();
  CHECK(users == Contains("mine:3:28: this condition is false"));
  CHECK(users == Contains("`len(h.users)` is 2: ["));

  const std::string helper = "def is_even(t):\n    return all(n == 4 for n in t.shape)\n";
  const doctest::String inner =
      Workbench(rule_text("neg(neg(x))", "is_even(x)") + helper, graph).rule();
  CHECK(inner == Contains("mine:6:16: this condition is false"));
  CHECK(inner == Contains("`n` is 6\n  asked by `is_even(x)` at mine:3:12"));
}

TEST_CASE("a guard that is not false may be unproved, or have no value") {
  const std::string graph =
      "symbol n = size(min=2, hint=8)\ngraph main(x: float32[n]):\n    return neg(neg(x))\n";
  CHECK(Workbench(rule_text("neg(neg(x))", "x.shape[0] > 4"), graph).rule() ==
        Contains("cannot be proved for all the sizes"));
  CHECK(Workbench(rule_text("neg(neg(x))", "x.shape[1] > 4"), graph).rule() ==
        Contains("mine:3:12: this has no value"));
}

TEST_CASE("the gate's reason comes with the node that causes it") {
  const doctest::String text =
      Workbench(rule_text("clone(x)"),
                graph_text({"y = clone(x)", "w = add_(x, 1)", "return y + w"}))
          .rule();
  CHECK(text == Contains("the gate declines this: `w` writes to this storage later"));
  CHECK(text == Contains("  cause w = add_(x, 1)"));
}

TEST_CASE("a replacement that cannot be built is shown with its operands") {
  const doctest::String text =
      Workbench(rule_text("relu(x)", "True", "abs(mm(x, x))"), graph_text({"return relu(x)"}))
          .rule();
  CHECK(text == Contains("mine:4:22: the gate declines this: PyTorch would raise"));
  CHECK(text == Contains("`x` is x: float32[4, 6]"));
}

TEST_CASE("misses of one kind share a paragraph, and --node picks one") {
  const std::string rule = rule_text("mul(x, 1)");
  const std::string graph = graph_text({"mul_1 = mul(x, 2)", "mul_2 = mul(mul_1, 3)",
                                        "mul_3 = mul(mul_2, 1)", "return relu(mul_3)"});
  const doctest::String all = Workbench(rule, graph).rule();
  CHECK(all == Contains("`r` fires once."));
  CHECK(all == Contains("  at    mul_1 = mul(x, 2)\n  also  mul_2\n"));
  CHECK(Workbench(rule, graph).rule("r", "mul_2") == Contains("`r` does not fire there."));
  CHECK(Workbench(rule, graph).rule("r", "mul_3") == "`r` fires there once.\n");
}

TEST_CASE("other rules may prepare a match or take it away") {
  const std::string rule = rule_text("relu(neg(x))", "True", "abs(x)");
  CHECK(Workbench(rule, graph_text({"return relu(clone(neg(x)))"}), {}).rule() ==
        "`r` fires once.\n");
  const std::string rival = "rule first:\n    match: y = relu(x)\n    rewrite: y = exp(x)\n";
  CHECK(Workbench(rival + rule, graph_text({"return relu(neg(x))"})).rule() ==
        Contains("it matches, but `first` gets there first"));
}

TEST_CASE("a rule may be off, or have nothing to start from") {
  const std::string rule = rule_text("neg(neg(x))");
  const doctest::String off =
      Workbench(rule, graph_text({"return relu(neg(neg(x)))"}), {.only = {"dce"}}).rule();
  CHECK(off == Contains("`r` is switched off"));
  CHECK(off == Contains("it would fire here"));
  CHECK(Workbench(rule, graph_text({"return neg_(x)"})).rule() ==
        Contains("starts from `neg`, which the program never calls. It does call `neg_"));
}

TEST_CASE("names that mean nothing get the nearest one") {
  Workbench bench(rule_text("neg(x)"), graph_text({"hidden = relu(x)", "return hidden"}));
  CHECK_THROWS_WITH_AS(bench.rule("double_neq"), Contains("`double_neg`"), Error);
  CHECK_THROWS_WITH_AS(bench.node("hiden"), Contains("`hidden`"), Error);
}

TEST_CASE("a node is removed by a firing, or stays for the reasons of the rules that match it") {
  const std::string graph = graph_text({"a = clone(x)", "b = clone(z)", "return relu(a), b"});
  CHECK(Workbench(rule_text("clone(x)"), graph).node("a") ==
        "`a` is removed by `r`.\n@@ 1 r\n- a = clone(x)\n  a -> x\n");
  const doctest::String kept = Workbench(rule_text("clone(x)"), graph).node("b");
  CHECK(kept == Contains("`b` stays."));
  CHECK(kept == Contains("in `r`, the gate declines this"));
}

TEST_CASE("rules that miss a node for one reason share a paragraph") {
  const std::string helper = "def is_flat(t):\n    return t.ndim == 1\n";
  const std::string twin =
      "rule s:\n    match: y = neg(x)\n    where: is_flat(x)\n    rewrite: y = x\n";
  const doctest::String text = Workbench(rule_text("neg(x)", "is_flat(x)") + twin + helper,
                                         graph_text({"a = neg(x)", "return a"}))
                                   .node("a");
  CHECK(text == Contains("in `r`, this condition is false"));
  CHECK(text == Contains("  also  s\n"));
  CHECK(text != Contains("in `s`"));
}

TEST_CASE("a node that stays is told why it is not folded") {
  const auto why = [](const std::string& name) {
    return Workbench("", R"(graph main(
    w: float32[2] = parameter([1.0, 2.0]),
    kept: float32[2] = parameter([1.0, 2.0]),
    packed: int8[2] = buffer([1, 2]),
    x: float32[2],
):
    varying = mul(x, w)
    of_kept = neg(kept)
    unpacked: float32[2] = quantized_decomposed.dequantize_per_tensor(packed, 0.5, 0, -8, 7, int8)
    unknown: float32[2] = digamma(w)
    large = expand(w, [100000, 2])
    returned = exp(w)
    return varying + of_kept + unpacked + unknown + large, returned
)",
                     {.keep = {"kept"}})
        .node(name);
  };
  CHECK(why("varying") == Contains("not folded, because it reads `x`, which is not constant."));
  CHECK(why("of_kept") == Contains("it reads `kept`, which is kept"));
  CHECK(why("unpacked") == Contains("fold.skip names `quantized_decomposed.dequantize_per_tensor"));
  CHECK(why("unknown") == Contains("there is no kernel for `aten.digamma.default`"));
  CHECK(why("large") == Contains("larger than fold.small_bytes"));
  CHECK(why("returned") == Contains("an output may share the memory of its result"));
}

TEST_CASE("writes, effects and errors are reasons not to fold") {
  const auto why = [](const std::string& name) {
    return Workbench("", R"(graph main(
    w: float32[2] = parameter([1.0, 2.0]),
    count: float32[2] = buffer([0.0, 0.0]),
    beyond: int64[1] = constant([5]),
    x: float32[2],
):
    add_(count, x)
    of_written = neg(count)
    noise: float32[2] = rand_like(w)
    filled = abs(w)
    add_(filled, x)
    raising = index_select(w, 0, beyond)
    return x + of_written + noise + filled + raising
)",
                     Options{})
        .node(name);
  };
  CHECK(why("of_written") == Contains("it reads `count`, which the program may write to"));
  CHECK(why("noise") == Contains("`aten.rand_like.default` has an effect"));
  CHECK(why("filled") == Contains("its result is written to with what is not constant"));
  CHECK(why("raising") == Contains("PyTorch would raise"));
}

TEST_CASE("matches are listed with their bindings, and change nothing") {
  Workbench bench(rule_text("mul(x, n)", "n < 3"),
                  graph_text({"a = mul(x, 2)", "b = mul(a, 3)", "return b"}));
  const std::string before = print_graph(bench.program());
  const std::vector<const dsl::Rule*>& rules = bench.pipeline().catalog().chosen_rules();
  CHECK(to_string(list_matches(bench.program(), bench.pipeline(), rules)) == R"(r at a = mul(x, 2)
    y = a: float32[4, 6]
    x = x: float32[4, 6]
    n = 2
1 match
)");
  CHECK(print_graph(bench.program()) == before);
}

TEST_CASE("every shipped rule can be explained, and looking does not change what fires") {
  const std::string graph = graph_text(
      {"a, b, c = split(x, 2, 1)", "j = cat([a, b, relu(c), z], 1)", "rows = unbind(j, 0)",
       "s = stack([tanh(rows[0]), tanh(rows[1]), rows[3]], 1)", "k = contiguous(t(s))",
       "mul_(j, 1)", "return view(k, [-1]), slice(slice(j, 1, 1), 1, 2), mm(t(x), z) + 0, j"});
  const Optimizer optimizer;
  reknit::Program expected = reknit::Program::parse(graph);
  const Report report = optimizer.run(expected);
  REQUIRE(report.fired.size() > 2);
  for (const Stage::Rule& rule : optimizer.rules()) {
    CAPTURE(rule.name);
    reknit::Program program = reknit::Program::parse(graph);
    const std::string text = optimizer.explain_rule(program, rule.name).text;
    CHECK(text.starts_with('`' + rule.name + "` fires") == report.fired.contains(rule.name));
    CHECK(program.text() == expected.text());
  }
}

}  // namespace
}  // namespace reknit::engine
