#include <sstream>

#include <doctest/doctest.h>

#include "reknit/error.h"
#include "tests/unit/text/reading.h"

namespace reknit::engine::testing {
namespace {

/// One line for each mistake: `line:column: message`.
std::string mistakes(std::string text) {
  std::string found;
  try {
    read(std::move(text));
  } catch (const Error& error) {
    std::istringstream lines(error.what());
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("t.graph:")) continue;
      line.erase(line.find(" error:"), 7);
      found += (found.empty() ? "" : "\n") + line.substr(8);
    }
  }
  return found;
}

/// The statement starts at line 2, column 5.
std::string in_body(const std::string& statement) {
  return mistakes(graph_of("x: float32[4, 6]", statement + "\nreturn x"));
}

/// The input starts at line 2, column 1.
std::string in_input(const std::string& input) {
  return mistakes(graph_of("\n" + input, "return"));
}

TEST_CASE("mistakes in calls") {
  CHECK(in_body("y = rellu(x)") == "2:9: there is no op `rellu`; did you mean `relu`?");
  CHECK(in_body("y = x.rellu()") == "2:9: there is no op `rellu`; did you mean `relu`?");
  CHECK(in_body("y = add.Tensr(x, x)") ==
        "2:9: there is no op `add.Tensr`; did you mean `Tensor`?");
  CHECK(in_body("y = lib.f(x)").starts_with("2:9: there is no op `lib.f`, and no value `lib`"));
  CHECK(in_body("y = relu(undefined)") == "2:14: `undefined` is not defined");
  CHECK(in_body("y = cat(x, 0)") ==
        "2:13: `tensors` of `aten.cat.default` must be of type `Tensor[]`");
  CHECK(in_body("y = cat([x], dims=0)").find("did you mean `dim`") != std::string::npos);
  CHECK(in_body("y = zeros([1], device='gpu')").starts_with("2:20: `device` of"));
  CHECK(in_body("y = view(x, [5])") ==
        "2:9: PyTorch would reject these arguments of `aten.view.default`, which has the operands "
        "float32[4, 6]");
  CHECK(in_body("y = nonzero(x)") ==
        "2:9: the type of this `aten.nonzero.default` cannot be inferred: reknit has no inference "
        "for this op; write the type, as in `y: float32[4] = ...`");
  CHECK(in_body("y = linear(x, zeros([6]))") ==
        "2:9: the type of this `aten.linear.default` cannot be inferred: inference assumes that "
        "the weight is a matrix; write the type, as in `y: float32[4] = ...`");
  CHECK(in_body("y = repeat(x, [4611686018427387904, 1])").find("assumes that no size overflows") !=
        std::string::npos);
  CHECK(in_body("y = higher_order.f(x)")
            .starts_with("2:9: the results of an op without a schema need types"));
  CHECK(in_body("y: SymInt[1] = relu(x)") == "2:20: `aten.relu.default` cannot return `SymInt[1]`");
  CHECK(in_body("y: [float32[4, 6]] = split(x, 2)") ==
        "2:26: the annotation has 1 types, but this call's results number 2");
  CHECK(in_body("a, b, c = split(x, 2)") == "2:5: the names number 3, but the results 2");
  CHECK(in_body("y = split(x, 2)[2]") == "2:21: the list's length is 2");
  CHECK(in_body("higher_order.f([x, 'a'])") == "2:20: the items of a list must be of one kind");
  CHECK(in_body("y = x[0]").starts_with("2:9: only a list can be indexed"));
  CHECK(in_body("y = [a for a in x]") ==
        "2:9: a graph holds only calls, names, lists and literals");
  CHECK(in_body("y = add(x, -9223372036854775809)") == "2:17: this integer does not fit in int64");
  CHECK(in_body("y = sum(x, [9223372036854775808])").starts_with("2:16: `dim` of"));
  CHECK(in_body("x.meta['k'] = [x]") == "2:19: a tag is a literal");
}

TEST_CASE("what could be neither printed nor written is a mistake") {
  CHECK(mistakes(graph_of("x: float32[4]", "return x, [x, x]")) ==
        "2:12: an output cannot be a list; `*` unpacks one");
  CHECK(in_body("y = arange(4000000000000000000)") == "2:5: a size overflows");
  CHECK(in_input("x: float32['return(1)']") == "2:12: `return` is a reserved word");
  CHECK(in_input("x: float32['s7 + 1']").starts_with("2:12: `s7` is not a symbol"));
}

TEST_CASE("mistakes in inputs") {
  CHECK(in_input("x") == "2:1: an input needs a type, as in `x: float32[4]`");
  CHECK(in_input("x: flaot32[2]") == "2:4: there is no type `flaot32`; did you mean `float32`?");
  CHECK(in_input("x: int8[n + 1]").starts_with("2:9: `n` is not a symbol"));
  for (const char* size : {"-1", "1.5", "-1.5", "1 / 2", "True", "nan", "'1.5'"}) {
    CHECK(in_input("x: int8[" + std::string(size) + "]")
              .starts_with("2:9: a size, a stride or an offset is a whole number"));
  }
  CHECK(in_input("x: int8[4294967296, 4294967296]") == "2:1: a size overflows");
  CHECK(in_input("x: int8[2](strides=[1, 1])") ==
        "2:20: expected a list with one stride for each dimension");
  CHECK(in_input("x: int8[2](stride=[1])") ==
        "2:12: there is no option `stride`; did you mean `strides`?");
  CHECK(in_input("x: int8[2], x: int8[2]") == "2:13: `x` is already defined");
  CHECK(in_input("x: int8[2] = constant([1])") == "2:23: expected a list of 2 items");
  CHECK(in_input("x: int8[1] = constant([128])") == "2:24: int8 cannot hold this number");
  CHECK(in_input("x: int8[2] = constant(bytes='00')") ==
        "2:14: the tensor does not lie within its storage");
  CHECK(in_input("x: int8[1099511627776] = constant(0)")
            .starts_with("2:35: only a strided tensor with static sizes"));
  CHECK(in_input("x: int8[2], y: int8[2] = buffer(tied=x)") ==
        "2:38: expected an earlier parameter, buffer or constant");
  CHECK(in_input("x: SymInt[2] = constant()") == "2:16: only a tensor can be state");
  CHECK(in_input("x: int8[] = buffer('a'), y: int8[] = buffer('a')") ==
        "2:38: another input has the path \"a\"");
}

TEST_CASE("mistakes in the file's structure") {
  const std::string main = graph_of("", "higher_order.f(g)\nreturn");
  CHECK(mistakes("") == "1:1: the file holds no `graph`");
  CHECK(mistakes("option a = 1") ==
        "1:1: a graph file holds only `symbol`, `op` and `graph` declarations");
  CHECK(mistakes("symbol s = size(3, 2)") == "1:12: the range is empty");
  CHECK(mistakes("symbol s\nsymbol s") == "2:8: the symbol `s` is declared twice");
  CHECK(mistakes("op 'a::f('").starts_with("1:4: "));
  CHECK(mistakes(graph_of("x: int8[]", "y = neg(x)")) == "2:5: a graph ends with `return`");
  CHECK(mistakes(graph_of("", "return\nreturn")) == "3:5: nothing can follow `return`");
  CHECK(mistakes(graph_of("x: int8[]", "return mutation(neg(x), x)")) ==
        "2:21: expected a tensor that is an input of the graph");
  CHECK(mistakes(graph_of("", "return") + "graph g(): return")
            .starts_with("3:7: no call takes this graph"));
  CHECK(mistakes(main + "graph g():\n higher_order.f(g)\n return")
            .starts_with("5:17: the graph `g` is in use already"));
  CHECK(mistakes(main + "graph g(w: int8[] = buffer()): return")
            .starts_with("4:21: only the first graph holds state"));
}

TEST_CASE("each mistake is reported once, and none of its consequences") {
  CHECK(in_body("a, b = undefined\nc = relu(a)\nd = relu(c)\ne = relu(missing)") ==
        "2:12: `undefined` is not defined\n5:14: `missing` is not defined");
}

}  // namespace
}  // namespace reknit::engine::testing
