#include <array>
#include <set>

#include "engine/io/pt2/archive.h"
#include "engine/ops/op_table.h"
#include "tests/unit/pt2/fixtures.h"

namespace reknit::engine::testing {
namespace {

/// Places a call that keeps its first argument's type, as a rewrite of `replaced` would.
Datum insert_call(Program& program, NodeId replaced, std::string_view op,
                  const std::vector<Datum>& arguments) {
  Graph& graph = program.graph;
  const NodeId node = graph.stage(builtin_op(op), arguments, std::array{&arguments[0].type()});
  graph.place(node, graph.next(replaced), graph.origin(replaced));
  return graph.result(node);
}

Datum add_constant(Program& program, const std::string& path, std::shared_ptr<const Blob> blob) {
  const Type* type = program.types.contiguous(DType::Float32, std::array{Size(3)});
  const Datum input = program.graph.add_input(Graph::kMain, type, 0);
  program.signature.state[input.id()] = {State::Kind::Constant, path, std::move(blob), type};
  return input;
}

std::shared_ptr<const Blob> twelve_bytes(char value) {
  return std::make_shared<OwnedBlob>(std::vector(12, static_cast<std::byte>(value)));
}

TEST_CASE("new calls inherit metadata, get free names and become outputs") {
  const auto program = read_pt2(sample("torch-2.14"));
  Datum last = named(*program, "mul");
  for (const char* wish : {"", "x", "split", "self", "a.b \"c\"", "relu_1"}) {
    last = insert_call(*program, program->graph.producer(last.id()), "aten.relu.default", {last});
    program->graph.set_name(last.id(), wish);
  }
  program->graph.set_outputs(Graph::kMain, std::array{named(*program, "self")});

  const Written written(*program);
  const Program& result = *written.program;
  for (const char* name : {"relu_2", "x_1", "split_1", "self_1", "a_b__c_1", "relu_1"}) {
    const OriginId origin = result.graph.origin(producer_of(result, name));
    check_has(std::string(pt2::origin_in(result, origin).metadata), "method_descriptor.mul");
  }
  check_has(written.model(), R"({"user_input":{"arg":{"as_tensor":{"name":"x"}}}})");
  check_has(written.model(), R"({"user_output":{"arg":{"as_tensor":{"name":"self_1"}}}})");
}

TEST_CASE("only trailing and keyword-only defaults are left out") {
  const auto program = read_pt2(sample("torch-2.14"));
  const Datum mul = named(*program, "mul");
  const NodeId at = producer_of(*program, "mul");
  insert_call(*program, at, "aten.clamp.default", {mul, Datum::none(), Datum::integer(5)});
  insert_call(*program, at, "aten.clamp.default", {mul, Datum::integer(7), Datum::none()});
  insert_call(*program, at, "aten.add.Tensor", {mul, mul, Datum::real(1)});
  const Written written(*program);
  check_has(written.model(), R"({"name":"min","arg":{"as_none":true},"kind":1},{"name":"max")");
  check_has(written.model(), R"({"name":"min","arg":{"as_int":7},"kind":1}])");
  check_has(written.model(), R"({"name":"alpha","arg":{"as_float":1.0},"kind":2})");
}

TEST_CASE("erased state leaves the archive unless its payload is shared") {
  const Scratch scratch;
  Entries entries = unpack(sample("torch-2.14"));
  bool shared = true;
  SUBCASE("alone") { shared = false; }
  SUBCASE("with another program") {
    entries["models/other.json"] = entries[kModel];
    entries["data/weights/other_weights_config.json"] = entries[kWeights];
  }
  SUBCASE("with another tensor") {
    replace(entries[kWeights], "weight_0", "weight_1");
    entries["data/weights/weight_1"] = entries["data/weights/weight_0"];
  }
  const auto program = read_pt2(pack(entries, scratch / "in.pt2"));
  const Datum offset = named(*program, "b_offset");
  program->graph.replace_uses(offset.id(), named(*program, "b_scale"));
  program->graph.erase_inputs(Graph::kMain, {offset.id()});

  const Written written(*program);
  CHECK_FALSE(has(written.entries.at(kWeights), "\"offset\""));
  CHECK(written.entries.contains("data/weights/weight_1") == shared);
}

TEST_CASE("new state gets a path that a module can hold") {
  const auto program = read_pt2(sample("torch-2.14"));
  const auto blob = twelve_bytes('a');
  for (const char* path : {"", "scale", "weight", "weight.t", "forward", "a b", "new.w", "new"}) {
    add_constant(*program, path, blob);
  }
  add_constant(*program, "other", twelve_bytes('b'));

  const Written written(*program);
  std::set<std::string> paths;
  for (const auto& [input, state] : written.program->signature.state) paths.insert(state.path);
  CHECK(paths == std::set<std::string>{"weight", "offset", "scale", "other", "new", "new_w_0",
                                       "a_b_1", "forward_2", "weight_t_3", "weight_4", "scale_5",
                                       "constant_6"});
  CHECK(written.program->signature.state.at(named(*written.program, "b_scale").id()).path ==
        "scale");
  CHECK(written.entries.at("data/constants/tensor_1") == std::string(12, 'b'));
  CHECK(written.entries.at("data/constants/tensor_2") == std::string(12, 'a'));
  CHECK_FALSE(written.entries.contains("data/constants/tensor_3"));
}

TEST_CASE("a tensor that moves to another device does so in the config too") {
  const auto program = read_pt2(sample("cond-cuda-const"));
  const Datum flag = named(*program, "b_initialized");
  Type moved = flag.type();
  moved.device = {};
  program->graph.retype(flag.id(), program->types.intern(moved));
  SUBCASE("plain") {}
  SUBCASE("unreadable") { program->signature.state.at(flag.id()).stored = nullptr; }

  const Scratch scratch;
  write_pt2(*program, scratch / "out");
  const auto result = read_pt2(scratch / "out");
  CHECK(result->signature.state.at(named(*result, "b_initialized").id()).stored->device.is_cpu());
  CHECK_FALSE(result->signature.state.at(named(*result, "p_weight").id()).stored->device.is_cpu());
}

TEST_CASE("a call that leaves its subgraph joins the module of the call that held it") {
  const auto program = read_pt2(sample("cond-cuda-mutated-decomposed"));
  Graph& graph = program->graph;
  const NodeId cond = producer_of(*program, "getitem");
  const BlockId branch = graph.arguments(cond)[1].as_block();
  const Datum product = named(*program, "mul", branch);
  graph.move(graph.producer(product.id()), cond);
  for (const char* name : {"x", "p_weight"}) {
    graph.replace_uses(named(*program, name, branch).id(), named(*program, name));
  }
  graph.set_outputs(branch, {});
  graph.replace_uses(graph.result(cond).id(), product);
  graph.erase(cond);
  check_has(Written(*program).model(),
            R"(method_descriptor.mul","nn_module_stack":"L__self__,,model.Model"})");
}

TEST_CASE("subgraphs of one graph get different names") {
  const auto program = read_pt2(sample("cond-cuda-const"));
  for (const BlockId block : program->graph.live_blocks()) {
    program->graph.describe_block(block, "branch", program->graph.block(block).origin);
  }
  const Written written(*program);
  check_has(written.model(), R"({"as_graph":{"name":"branch",)");
  check_has(written.model(), R"({"as_graph":{"name":"branch_1",)");
}

TEST_CASE("tags stay with the values that have them") {
  const auto program = read_pt2(sample("torch-2.14"));
  const std::array items = {Datum::real(1), Datum::string("\"")};
  const Tags tags = {{"flag", Datum::boolean(true)}, {"list", Datum::list(items)}};
  for (const char* name : {"x", "getitem_1", "add"})
    program->tags[named(*program, name).id()] = tags;

  const Written written(*program);
  check_has(written.model(), R"("custom":"{\"flag\":true,\"list\":[1.0,\"\\\"\"]}")");
  CHECK(written.program->tags.size() == 3);
  for (const char* name : {"x", "getitem_1", "add"}) {
    CHECK((written.program->tags.at(named(*written.program, name).id()) == tags));
  }
}

TEST_CASE("a submodule keeps its signature only while that is true") {
  const Scratch scratch;
  Entries entries = unpack(sample("torch-2.14"));
  replace(entries[kModel], R"(Model", "torch_fn": "matmul)",
          R"(Model;key,a,A", "torch_fn": "matmul)");
  replace(entries[kModel], R"(["x"]}})",
          R"(["x"]}}, {"fqn": "a", "signature": {"inputs": [{"as_tensor": {"name": "cat"}}]}})");
  const auto program = read_pt2(pack(entries, scratch / "in.pt2"));
  Graph& graph = program->graph;
  const Datum cat = named(*program, "cat");
  const NodeId join = graph.producer(cat.id());
  std::string input;

  SUBCASE("nothing changes") { input = "cat"; }
  SUBCASE("a replacement takes over a value's name") {
    const Datum copy = insert_call(*program, join, "aten.relu.default", {named(*program, "x")});
    graph.set_name(copy.id(), "cat");
    graph.replace_uses(cat.id(), copy);
    graph.erase(join);
    input = "cat";
  }
  SUBCASE("another value takes its place, and an unrelated one its name") {
    graph.replace_uses(cat.id(), named(*program, "x"));
    graph.erase(join);
    graph.set_name(named(*program, "mul").id(), "cat");
    input = "x";
  }
  SUBCASE("another value enters") {
    const Datum other = insert_call(*program, join, "aten.relu.default", {cat});
    graph.set_operand(graph.operand(producer_of(*program, "matmul"), 1), other);
  }
  check_has(Written(*program).model(),
            input.empty() ? R"({"fqn":"a","signature":null})"
                          : R"({"inputs": [{"as_tensor": {"name": ")" + input + '"');
  CHECK(archive_notes(*program).size() == (input.empty() ? 1 : 0));
}

TEST_CASE("the signature of each call follows its values") {
  const auto program = read_pt2(sample("preserved-signatures"));
  Graph& graph = program->graph;
  for (const char* name : {"dropout", "dropout_1"}) {
    const NodeId dropout = producer_of(*program, name);
    graph.replace_uses(graph.result(dropout).id(), graph.arguments(dropout).front());
    graph.erase(dropout);
  }
  const Written written(*program);
  check_has(written.model(), R"("inputs": [{"as_tensor": {"name": "tanh"}}], )"
                             R"("outputs": [{"as_tensor": {"name": "tanh_1"}}])");
  CHECK(archive_notes(*program).empty());
}

TEST_CASE("the call signature follows the user's inputs and outputs") {
  const auto program = read_pt2(sample("torch-2.14"));
  const Datum x = named(*program, "x");
  std::string expected;
  bool keeps_samples = false;
  SUBCASE("another input") {
    program->graph.set_name(program->graph.add_input(Graph::kMain, &x.type(), 0).id(), "x");
    expected = R"("forward_arg_names":["x_1","x"])";
  }
  SUBCASE("another output") {
    program->graph.set_outputs(Graph::kMain, std::array{x, x});
    program->signature.outputs.resize(2);
    expected = R"("out_spec":"[1,{\"type\":\"builtins.tuple\")";
    keeps_samples = true;
  }
  SUBCASE("forgotten") {
    forget_call_signature(*program);
    expected = R"("out_spec":"[1,{\"type\":\"builtins.tuple\")";
  }
  const Written written(*program);
  check_has(written.model(), expected);
  CHECK(written.entries.at("data/sample_inputs/model.pt").empty() != keeps_samples);
}

TEST_CASE("a program that came from no archive") {
  Program program;
  Graph& graph = program.graph;
  const Size rows = program.types.symbols().declare({.name = "s0", .min = 2, .hint = 5});
  const Type* type = program.types.contiguous(DType::Float32, std::array{rows, Size(3)});
  const Datum x = graph.add_input(Graph::kMain, type);
  const Datum scale = add_constant(program, "", twelve_bytes('a'));
  const Datum product = graph.result(graph.append(Graph::kMain, builtin_op("aten.mul.Tensor"),
                                                  std::array{x, scale}, std::array{type}));
  graph.set_outputs(Graph::kMain, std::array{product, product});
  program.signature.outputs = {{}, {.kind = Output::Kind::Mutation, .mutated = x.id()}};

  SUBCASE("is given all that an archive needs") {
    const Written written(program);
    check_has(written.model(), R"("range_constraints":{"s0":{"min_val":2,"max_val":null}})");
    check_has(written.model(), R"("hint":{"as_int":5})");
    check_has(written.model(), R"("output_specs":[{"user_input_mutation":)");
    CHECK(describe(named(*written.program, "mul_1").type()) == "float32[s0, 3]");
  }
  SUBCASE("is refused if its state has no data") {
    const Scratch scratch;
    program.signature.state.at(scale.id()) = {.path = "scale"};
    check_has(error_of([&] { write_pt2(program, scratch / "out"); }),
              "out: cannot write: an archive needs the data of `scale`");
    CHECK_FALSE(fs::exists(scratch / "out"));
  }
  SUBCASE("cannot smuggle JSON in as an opaque argument") {
    const Scratch scratch;
    graph.append(Graph::kMain, opaque_op("torch.ops.a.b.default", {Parameter{.name = "a"}}, {}),
                 std::array{Datum::opaque(R"({}, "kind": 2)")}, {});
    check_has(error_of([&] { write_pt2(program, scratch / "out"); }), "malformed JSON");
  }
}

}  // namespace
}  // namespace reknit::engine::testing
