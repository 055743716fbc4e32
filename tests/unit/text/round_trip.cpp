#include <array>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

#include <doctest/doctest.h>

#include "dsl/syntax/line_parser.h"
#include "dsl/syntax/parser.h"
#include "engine/graph/integrity.h"
#include "engine/ops/op_table.h"
#include "reknit/error.h"
#include "tests/unit/text/reading.h"

namespace reknit::engine::testing {
namespace {

std::string file_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(REKNIT_SOURCE_DIR "/tests/unit/" + path).rdbuf();
  return text.str();
}

/// What the printer makes of a body over a few inputs. It checks that this reads back as itself.
std::string canonical(const std::string& body) {
  const std::string printed = reprinted(graph_of("x: float32[4, 6], i: int64[4]", body));
  CHECK(reprinted(printed) == printed);
  std::istringstream lines(printed.substr(printed.find('\n') + 1));
  std::string result;
  for (std::string line; std::getline(lines, line);)
    result += (result.empty() ? "" : "\n") + line.substr(4);
  return result;
}

const State& state_at(const Program& program, std::size_t input) {
  return program.signature.state.at(program.graph.block(Graph::kMain).inputs.at(input));
}

template <class Word>
std::vector<Word> words_of(const State& state) {
  std::vector<Word> words(state.blob->size() / sizeof(Word));
  std::memcpy(words.data(), state.blob->bytes().data(), state.blob->size());
  return words;
}

TEST_CASE("canonical files print as they are written") {
  for (const char* path : {"syntax/tour.graph", "text/features.graph"}) {
    const std::string text = file_text(path);
    CHECK(reprinted(text) == text);
    const std::string typed = reprinted(text, {.all_types = true});
    CHECK(reprinted(typed, {.all_types = true}) == typed);
  }
}

TEST_CASE("the graphs in the manual are sound") {
  const std::string page = file_text("../../docs/graph-text.md");
  const std::string fence = "```python\n";
  int graphs = 0;
  for (std::size_t at = 0; (at = page.find(fence, at)) != std::string::npos;) {
    at += fence.size();
    const std::string text = page.substr(at, page.find("```", at) - at);
    if (text.starts_with("rule")) continue;
    CHECK(verify_thoroughly(*read(text)).empty());
    ++graphs;
  }
  CHECK(graphs == 5);
}

TEST_CASE("what is written arrives in the program") {
  const auto program = read(file_text("text/features.graph"));
  CHECK(program->dialect.functional);
  CHECK(program->graph.live_blocks().size() == 3);
  CHECK(state_at(*program, 0).path == "fc.weight");
  CHECK(words_of<std::uint32_t>(state_at(*program, 0)) ==
        std::vector<std::uint32_t>{0x3F800000, 0x3DCCCCCD, 0x80000000, 0xFF800000});
  CHECK(state_at(*program, 1).blob == state_at(*program, 0).blob);
  CHECK(state_at(*program, 3).blob == state_at(*program, 2).blob);
  CHECK(state_at(*program, 3).stored == nullptr);
  CHECK(state_at(*program, 5).kind == State::Kind::TransientBuffer);
  CHECK(words_of<std::uint16_t>(state_at(*program, 6)) ==
        std::vector<std::uint16_t>{0x2E66, 0x7BFF, 0x7E00, 0x0001});
  CHECK(state_at(*program, 9).stored->offset == 1);
  REQUIRE(program->signature.outputs.size() == 6);
  CHECK(program->signature.outputs[0].mutated == program->graph.block(Graph::kMain).inputs[4]);
  CHECK(program->signature.outputs[1].kind == Output::Kind::Other);
  CHECK(program->types.symbols().declared()[1]->from_data);
}

TEST_CASE("a damaged file is either refused or read as a program that round-trips") {
  const std::string original = file_text("text/features.graph");
  const dsl::Source source("", original);
  const std::vector<std::string_view> tokens = dsl::tokens_of(source);
  std::mt19937 random(doctest::getContextOptions()->rand_seed);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string_view victim = tokens[random() % tokens.size()];
    const std::string text = std::string(original).replace(
        victim.data() - source.text().data(), victim.size(), tokens[random() % tokens.size()]);
    CAPTURE(text);
    std::string printed;
    try {
      printed = reprinted(text);
    } catch (const Error&) {
      continue;
    }
    ++accepted;
    REQUIRE(reprinted(printed) == printed);
  }
  CHECK(accepted > 100);
}

TEST_CASE("shorthand on input") {
  CHECK(canonical("return x.neg().relu()") == "neg = neg(x)\nreturn relu(neg)");
  CHECK(canonical("p = split(x, 2, 1)\nreturn cat([p[-1], *p[:2]])") ==
        "p_0, p_1, p_2 = split(x, 2, 1)\nreturn cat([p_2, p_0, p_1])");
  CHECK(canonical("_, b = split(x, 2)\nreturn b") == "_, b = split(x, 2)\nreturn b");
  CHECK(canonical("return split(x, [4])") ==
        "[split_with_sizes] = split(x, [4])\nreturn split_with_sizes");
  CHECK(canonical("x = -x\nx = x * 2\nreturn x") == "x_1 = neg(x)\nx_2 = mul(x_1, 2)\nreturn x_2");
  CHECK(canonical("x.add_(1)\nreturn") == "add_(x, 1)\nreturn");
  CHECK(canonical("return [x, i]") == "return x, i");
}

TEST_CASE("nested calls keep their order") {
  CHECK(canonical("r = [neg(x), relu(x)][::]\nreturn r[1], r[0]") ==
        "r_0 = neg(x)\nr_1 = relu(x)\nreturn r_1, r_0");
  CHECK(canonical("return neg(x), x, relu(x)") == "return neg(x), x, relu(x)");
  CHECK(canonical("return *[neg(x), relu(x)][1:], x") == "neg(x)\nreturn relu(x), x");
}

TEST_CASE("defaults and overloads are written only where they matter") {
  CHECK(canonical("return aten.add.Tensor(x, x, alpha=1)") == "return add(x, x)");
  CHECK(canonical("return add(x, x, alpha=1.0)") == "return add(x, x, alpha=1.0)");
  CHECK(canonical("return add.Scalar(x, 1)") == "return add.Scalar(x, 1)");
  CHECK(canonical("return flatten(x, 0, 1)") == "return flatten(x)");
  CHECK(canonical("return slice(x, 0, 1, 9223372036854775807)") == "return slice(x, start=1)");
  CHECK(canonical("y: int8[] = sum(x, [-1], True)\nreturn") ==
        "y: int8[] = sum(x, [1], keepdim=True)\nreturn");
  CHECK(canonical("add = add(x, x)\nreturn add.Scalar(add, 1), add.relu()") ==
        "add = add(x, x)\nreturn add.Scalar(add, 1), relu(add)");
}

TEST_CASE("a type is written where it is not the inferred one") {
  CHECK(canonical("y: float32[4, 6] = relu(x)\nreturn y") == "y = relu(x)\nreturn y");
  CHECK(canonical("y: bfloat16[4, 6] = relu(x)\nreturn y") ==
        "y: bfloat16[4, 6] = relu(x)\nreturn y");
  CHECK(reprinted(graph_of("x: float32[2, 3]", "return t(x)"), {.all_types = true}) ==
        graph_of("x: float32[2, 3]", "t: float32[3, 2](strides=[1, 3]) = t(x)\nreturn t"));
}

TEST_CASE("data is exact or left out") {
  const auto input = [](const std::string& text, PrintOptions options = {}) {
    const std::string printed = reprinted(graph_of(text, "return c"), options);
    CHECK(reprinted(printed, options) == printed);
    return printed.substr(printed.find(" = ") + 3, printed.rfind("):") - printed.find(" = ") - 3);
  };
  CHECK(input("c: float64[2] = constant([0.1, 5e-324])") == R"(constant("c", [0.1, 5e-324]))");
  CHECK(input("c: float32[2] = constant(7)") == R"(constant("c", [7.0, 7.0]))");
  CHECK(input("c: int8[2, 2] = constant([1, 2, 3, -4])") == R"(constant("c", [[1, 2], [3, -4]]))");
  CHECK(input("c: int8[2, 2](strides=[1, 2]) = constant(bytes='01020304')") ==
        R"(constant("c", [[1, 3], [2, 4]]))");
  CHECK(input("c: float32[1] = constant(bytes='0100c07f')") ==
        R"(constant("c", bytes="0100c07f"))");
  CHECK(input("c: float32[3, 0] = constant([])") == R"(constant("c", []))");
  CHECK(input("c: float32[65] = constant(0)") == R"(constant("c"))");
  CHECK(input("c: int8[3] = constant(0)", {.max_elements = 2}) == R"(constant("c"))");
}

TEST_CASE("a private backend and an unsigned scalar are printed as they are read") {
  const std::string text =
      graph_of(R"(x: float32[2](device="npu:0"))",
               R"(return mul(x, 18446744073709551615), ones([2], device=device("npu:1")))");
  CHECK(reprinted(text) == text);
}

TEST_CASE("odd names become unique identifiers") {
  const auto program = read(
      graph_of("x: float32[2]",
               "a = neg(x)\nb = neg(a)\nc = neg(b)\nd = neg(c)\ne = neg(d)\nf = neg(e)\nreturn f"));
  const std::array wishes = {"a.b", "class", "a_b", "float32", "0\n", "main", "_"};
  for (std::size_t i = 0; i < wishes.size(); ++i) program->graph.set_name(ValueId(i), wishes.at(i));
  const std::string printed = print_graph(*program);
  CHECK(printed ==
        graph_of("a_b_1: float32[2]",
                 "class_1 = neg(a_b_1)\na_b = neg(class_1)\nfloat32_1 = neg(a_b)\n"
                 "v0_ = neg(float32_1)\nmain_1 = neg(v0_)\nv_ = neg(main_1)\nreturn v_"));
  CHECK(reprinted(printed) == printed);
}

TEST_CASE("a size too deep for the parser is quoted") {
  std::string symbols;
  std::string sum = "0";
  for (int i = 0; i < 150; ++i) {
    symbols += "symbol u" + std::to_string(i) + " = from_data(min=0)\n";
    sum += " + u" + std::to_string(i);
  }
  const std::string printed =
      reprinted(symbols + graph_of("x: float32['" + sum + "']", "return x"));
  CHECK(printed.find("float32[\"u0 + ") != std::string::npos);
  CHECK(reprinted(printed) == printed);
}

TEST_CASE("a node printer follows edits") {
  const auto program = read(graph_of("x: float32[2]", "y = neg(x)\nreturn relu(y)"));
  Graph& graph = program->graph;
  NodePrinter printer(*program);
  const NodeId output = graph.block(Graph::kMain).last;
  const NodeId old = graph.previous(output);
  const Datum x = graph.value(ValueId(0));
  const NodeId fresh =
      graph.append(Graph::kMain, graph.op(old), std::array{x}, std::array{&x.type()});
  graph.replace_uses(graph.result(old).id(), graph.result(fresh));
  graph.erase(old);
  CHECK(printer.line(graph.producer(x.id())) == "x: float32[2]");
  CHECK(printer.line(old) == "relu = relu(y)");
  CHECK(printer.line(fresh) == "relu_1 = relu(x)");
  CHECK(printer.line(output) == "return relu_1");
}

TEST_CASE("an example declares its inputs and symbols") {
  const auto source = std::make_shared<dsl::Source>("t.rules", R"(rule r:
    example:
        n: size(min=2)
        x: float32[n]
        y: float32[n] = a.f(x)
        c: float32[] = constant(2)
        return y * c
)");
  dsl::Diagnostics diagnostics;
  const dsl::syntax::File file = dsl::parse(source, diagnostics);
  const auto program = read_graph(source, file.declarations.at(0).sections.at(0).body,
                                  std::array{declare_op("a::f(Tensor x) -> Tensor").get()});
  CHECK(print_graph(*program) == "symbol n = size(min=2)\n\nop \"a::f(Tensor x) -> Tensor\"\n\n" +
                                     graph_of(R"(x: float32[n], c: float32[] = constant("c", 2.0))",
                                              "y: float32[n] = a.f(x)\nreturn mul(y, c)"));
}

}  // namespace
}  // namespace reknit::engine::testing
