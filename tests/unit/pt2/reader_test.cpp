#include <algorithm>

#include "engine/graph/integrity.h"
#include "engine/io/pt2/json.h"
#include "tests/unit/pt2/fixtures.h"

namespace reknit::engine::testing {
namespace {

std::unique_ptr<Program> read_entries(const Entries& entries) {
  const Scratch scratch;
  return read_pt2(pack(entries, scratch / "in.pt2"));
}

Entries edited(const char* entry, std::string_view old_text, std::string_view new_text) {
  Entries entries = unpack(sample("torch-2.14"));
  replace(entries.at(entry), old_text, new_text);
  return entries;
}

TEST_CASE("every version of torch gives the same program") {
  const auto newest = read_pt2(sample("torch-2.14"));
  for (const std::string version : {"2.7", "2.8", "2.9", "2.10", "2.14", "2.16"}) {
    CAPTURE(version);
    const auto read = read_pt2(sample("torch-" + version));
    CHECK(archive_notes(*read).size() == (version == "2.7" || version == "2.8" ? 1 : 0));
    const Written written(*read);
    for (Program* program : {read.get(), written.program.get()}) {
      CHECK(verify_thoroughly(*program).empty());
      CHECK(program->graph.call_count() == 6);
      for (const auto& [input, expected] : newest->signature.state) {
        const State& state = program->signature.state.at(input);
        CHECK(state.kind == expected.kind);
        CHECK(state.path == expected.path);
        CHECK(describe(*state.stored) == describe(*expected.stored));
        CHECK(std::ranges::equal(state.blob->bytes(), expected.blob->bytes()));
      }
    }
  }
}

TEST_CASE("arguments are bound by name and defaults are filled in") {
  const auto program = read_pt2(sample("torch-2.14"));
  const NodeId add = producer_of(*program, "add");
  CHECK(program->graph.op(add).name() == "aten.add.Tensor");
  CHECK(program->graph.arguments(add)[2] == Datum::integer(1));
  CHECK(program->signature.state.at(named(*program, "b_scale").id()).kind ==
        State::Kind::TransientBuffer);
  CHECK_FALSE(program->dialect.functional);
  CHECK_FALSE(has(Written(*program).model(), "alpha"));
}

TEST_CASE("subgraphs are blocks and mutations are outputs") {
  const auto program = read_pt2(sample("cond-cuda-mutated-decomposed"));
  const Graph& graph = program->graph;
  const NodeId cond = producer_of(*program, "getitem");
  CHECK(graph.op(cond).is(Trait::HigherOrder));
  CHECK(graph.block(graph.arguments(cond)[2].as_block()).name == "false_graph_0");
  CHECK(name_of(graph.result(cond).type().device) == "cuda:0");
  CHECK(program->dialect.functional);
  CHECK(program->signature.outputs[0].kind == Output::Kind::Mutation);
  CHECK(program->signature.outputs[0].mutated == named(*program, "b_initialized").id());
  CHECK(program->signature.outputs[1].kind == Output::Kind::User);
  check_has(Written(*program).model(), R"("is_hop_single_tensor_return":false,"name":"cond")");
}

TEST_CASE("a call that does not fit its schema passes through as it is spelled") {
  for (const std::string argument : {
           R"({"as_sym_ints":[{"as_int":1}]})",
           R"({"as_optional_tensors":[{"as_tensor":{"name":"x"}}]})",
           R"({"as_nested_tensors":[[{"name":"x"}],[]]})",
           R"({"as_floats":[-0.0,1e+22,"NaN","-Infinity"]})",
           R"({"as_float_lists":[[1.0]]})",
           R"({"as_strings":["\"\\\u000a"]})",
           R"({"as_bools":[]})",
           R"({"as_int":-9223372036854775808})",
           R"({"as_int":18446744073709551615})",
           R"({"as_ints":[1,9223372036854775808]})",
           R"({"as_complex":{"real":1.0,"imag":2.0}})",
           R"({"as_string_to_argument":{"k":{"as_tensor":{"name":"x"}}}})",
           R"({"as_something_new":[1]})",
       }) {
    const std::string input = R"({"name":"new","arg":)" + argument + R"(,"kind":2})";
    const std::string start = R"(aten.t.default", "inputs": [)";
    const auto program = read_entries(edited(kModel, start, start + input + ","));
    CHECK(program->graph.op(producer_of(*program, "t")).is(Trait::Opaque));
    check_has(Written(*program).model(), input);
  }
}

TEST_CASE("unknown keys pass through at every level") {
  Entries entries = unpack(sample("torch-2.14"));
  std::vector<std::pair<const char*, std::string>> added;
  const auto add_before = [&](const char* entry, const std::string& key) {
    added.emplace_back(entry, "\"new_" + std::to_string(added.size()) + "\": [{}]");
    replace(entries.at(entry), '"' + key + "\":", added.back().second + ", \"" + key + "\":");
  };
  for (const char* key : {"graph_module", "signature", "nodes", "target", "kind", "torch_fn",
                          "dtype", "input_specs", "parameter_name", "fqn"}) {
    add_before(kModel, key);
  }
  for (const char* key : {"config", "path_name", "dtype"}) add_before(kWeights, key);
  for (const std::string spec : {R"("user_input": {)", R"("user_output": {)"}) {
    added.emplace_back(kModel, "\"new_" + std::to_string(added.size()) + "\": 1");
    replace(entries.at(kModel), spec, spec + added.back().second + ",");
  }
  entries["data/unknown"] = "kept";

  const Written written(*read_entries(entries));
  for (const auto& [entry, member] : added) check_has(written.entries.at(entry), member);
  CHECK(written.entries.at("data/unknown") == "kept");
}

TEST_CASE("weights that reknit cannot read have no stored type and pass through") {
  Entries entries;
  SUBCASE("pickled") {
    entries = edited(kWeights, R"("use_pickle": false)", R"("use_pickle": true)");
  }
  SUBCASE("of a new dtype") { entries = edited(kWeights, R"("dtype": 7)", R"("dtype": 99)"); }
  SUBCASE("unlike the graph's input") {
    entries = edited(kWeights, R"("dtype": 7)", R"("dtype": 4)");
  }
  SUBCASE("without data") {
    entries = unpack(sample("torch-2.14"));
    entries["data/weights/weight_0"] = "";
  }
  const auto program = read_entries(entries);
  CHECK(program->signature.state.at(named(*program, "p_weight").id()).stored == nullptr);
  CHECK(Written(*program).entries.at("data/weights/weight_0") == entries["data/weights/weight_0"]);
}

TEST_CASE("an inconsistent archive is refused with the place and the cause") {
  struct Fault {
    const char* entry;
    std::string old_text;
    std::string new_text;
    std::string message;
  };
  const std::string self_x = R"("self", "arg": {"as_tensor": {"name": "x"}})";
  const std::vector<Fault> faults = {
      {kModel, self_x, R"("self", "arg": {"as_tensor": {"name": "mul"}})",
       "in.pt2: root/models/model.json: graph_module.graph.nodes[0].inputs[0].arg.as_tensor.name: "
       "`mul` is used before its definition"},
      {kModel, self_x, R"("self", "arg": {"as_tensor": {"name": "y"}})", "`y` is not defined"},
      {kModel, self_x, R"("self", "arg": {"as_new": {"name": "x"}})", "`as_new` names values"},
      {kModel, self_x, R"("self", "arg": {})", "expected an object with one member"},
      {kModel, R"("cat": {)", R"("dog": {)", "`cat` has no entry"},
      {kModel, R"("cat": {)", R"("x": {)", "tensor_values.x: the value is described twice"},
      {kModel, R"({"name": "getitem_1"})", R"({"name": "getitem"})", "`getitem` is defined twice"},
      {kModel, R"("name": "dim")", R"("name": "split_size")", "inputs[2]: it is given twice"},
      {kModel, R"({"as_int": 2})", R"({"as_int": "2"})",
       R"(expected an integer of 64 bits, found "2")"},
      {kModel, R"({"as_int": 2})", R"({"as_int": 18446744073709551616})", "expected an integer"},
      {kModel, R"({"as_int": 2})", R"({"as_int": tru})", "malformed JSON after byte"},
      {kModel, R"("kind": 1})", R"("kind" 1})", "malformed JSON after byte"},
      {kModel, R"("guards_code": []})", R"("guards_code": [)", "malformed JSON after byte"},
      {kModel, R"("guards_code": []})", R"("guards_code": []}{})", "text follows the value"},
      {kModel, R"("guards_code": [])", "\"a\": " + std::string(100'000, '['), "the limit of 512"},
      {kModel, R"("target")", R"("aim")", "nodes[0]: `target` is missing"},
      {kModel, R"("sizes": [{"as_int": 3},)", R"("sizes": [)", "it has 1 sizes but 2 strides"},
      {kModel, R"("sizes": [{"as_int": 3})", R"("sizes": [{"as_int": -3})", "a size is negative"},
      {kModel, R"("sizes": [{"as_int": 3})", R"("sizes": [{"as_int": 4611686018427387904})",
       "overflows"},
      {kModel, R"("sizes": [{"as_int": 3})", R"("sizes": [{"as_expr": {"expr_str": "Mul("}})",
       "tensor_values.p_weight.sizes[0]: "},
      {kModel, R"("range_constraints": {})",
       R"("range_constraints": {"s0": {"min_val": 3, "max_val": 2}})", "s0: the range is empty"},
      {kModel, R"("type": "cpu")", R"("type": "a b")", R"("a b" cannot name a device type)"},
      {kModel, R"("major": 8)", R"("major": 5)", "the schema is version 5"},
      {kModel, R"("torch_fn")", R"("custom": "{", "torch_fn")",
       "metadata.custom: inside the string"},
      {kModel, R"("arg": {"name": "b_offset"})", R"("arg": {"name": "x"})",
       "it says `x` where the graph has `b_offset`"},
      {kModel, R"("output_specs": [)", R"("output_specs": [{}, )",
       "it lists 2, but the graph has 1"},
      {kModel, R"("parameter_name": "weight")", R"("parameter_name": "w")",
       "`w` is not among the archive's weights"},
      {kWeights, "weight_0", "weight_9", "`root/data/weights/weight_9` is missing"},
      {kWeights, R"("storage_offset": {"as_int": 0})", R"("storage_offset": {"as_int": 1})",
       "weight_0: it is too short: `weight`, float32[3, 4], needs 52 bytes, and there are 48"},
      {kWeights, R"("strides": [{"as_int": 4})", R"("strides": [{"as_int": -4})", "impossible"},
      {"archive_version", "0", "1", "only `0` is supported"},
  };
  for (const Fault& fault : faults) {
    const Entries entries = edited(fault.entry, fault.old_text, fault.new_text);
    check_has(error_of([&] { read_entries(entries); }), fault.message);
  }
}

TEST_CASE("a description that repeats an earlier one is still a value in its own place") {
  const std::string twin = R"({"dtype": 7, "sizes": [{"as_int": 2}, "x"], "more": {"dtype": 1}})";
  Arena arena;
  const auto document = pt2::JsonDocument::of_copy(
      R"({"a": )" + twin + R"( , "b": [{"dtype": 7}, )" + twin + R"(], "c": )" + twin + "\n}",
      "text", arena);
  const pt2::Json root = document.root();
  CHECK(root["c"].key() == "c");
  CHECK(root["c"].raw_member() == R"("c": )" + twin);
  CHECK(root["c"]["more"]["dtype"].integer() == 1);
  CHECK(root["c"].fingerprint() == root["a"].fingerprint());
  CHECK((*root["b"].items().begin()).fingerprint() != root["a"].fingerprint());
  CHECK(error_of([&] {
          for (const pt2::Json size : root["c"]["sizes"].items()) size.members();
        }) == R"(text: c.sizes[1]: expected an object, found "x")");
}

TEST_CASE("JSON that is cut short or has lost a character of its structure is refused") {
  const std::string whole = R"([{"dtype":7,"a":["b",{}]},{"dtype":7,"a":["b",{}]},"c"])";
  for (std::size_t at = 0; at < whole.size(); ++at) {
    check_has(error_of([&] { pt2::require_json(whole.substr(0, at)); }), "malformed JSON");
    if (!has(R"({}[],:")", whole.substr(at, 1))) continue;
    check_has(error_of([&] { pt2::require_json(std::string(whole).erase(at, 1)); }),
              "malformed JSON");
  }
}

TEST_CASE("the members of a call may come in any order") {
  const Entries shuffled =
      edited(kModel, R"({"name": "self", "arg": {"as_tensor": {"name": "x"}}, "kind": 1})",
             R"({"kind": 1, "arg": {"as_tensor": {"name": "x"}}, "name": "self"})");
  CHECK(Written(*read_entries(shuffled)).model() ==
        Written(*read_pt2(sample("torch-2.14"))).model());
}

TEST_CASE("archives with the wrong entries are refused") {
  const auto error_with = [](const std::string& added, const std::string& removed) {
    Entries entries = unpack(sample("torch-2.14"));
    entries[added] = "{}";
    entries.erase(removed);
    return error_of([&] { read_entries(entries); });
  };
  check_has(error_with("data/aotinductor/model/model.so", ""), "compiled by AOTInductor");
  check_has(error_with("data/executorch/model.pte", ""), "compiled by ExecuTorch");
  check_has(error_with("data.pkl", "archive_format"), "a torch.save checkpoint");
  check_has(error_with("a", "archive_format"), "not written by torch.export.save");
  check_has(error_with("a", kModel), "it holds no program");
  check_has(error_with("a", kWeights), "model_weights_config.json` is missing");
}

TEST_CASE("a weight's CRC is checked when it is read, and not before") {
  const Scratch scratch;
  std::string bytes = contents(sample("torch-2.14"));
  bytes[bytes.find(unpack(sample("torch-2.14")).at("data/weights/weight_0"))] ^= 1;
  write_file(scratch / "in.pt2", bytes);
  const auto program = read_pt2(scratch / "in.pt2");
  const Blob& blob = *program->signature.state.at(named(*program, "p_weight").id()).blob;
  check_has(error_of([&] { blob.bytes(); }), "data/weights/weight_0: the data is damaged");
}

TEST_CASE("a pickle that would run code is refused") {
  const Scratch scratch;
  Entries entries = unpack(sample("torch-2.8"));
  using namespace std::string_literals;
  const std::string pickle = "\x80\x02}X\x06\0\0\0weightcbuiltins\nprint\n)Rs."s;
  entries["data/weights/model.pt"] = contents(pack({{"data.pkl", pickle}}, scratch / "inner"));
  check_has(error_of([&] { read_entries(entries); }), "`weight` is not a plain tensor");
}

TEST_CASE("damage anywhere gives an error or a program that can be written") {
  const Scratch scratch;
  std::size_t refused = 0;
  const auto attempt = [&](const fs::path& path) {
    const std::string message = error_of([&] { write_pt2(*read_pt2(path), scratch / "out"); });
    if (message == "no error") return;
    CHECK_MESSAGE(message.starts_with(scratch.path().string()), message);
    ++refused;
  };
  const auto damage = [](std::string text, std::size_t at) {
    constexpr std::string_view kBytes = "\xff\"0-[]{},:e";
    text[at] = kBytes[at % kBytes.size()];
    return text;
  };

  const std::string whole = contents(sample("torch-2.14"));
  for (std::size_t at = whole.size() - 1100; at < whole.size(); at += 5) {
    write_file(scratch / "in", damage(whole, at));
    attempt(scratch / "in");
    write_file(scratch / "in", whole.substr(0, at));
    check_has(error_of([&] { read_pt2(scratch / "in"); }), "the zip archive is damaged");
  }

  Entries entries = unpack(sample("cond-cuda-mutated-decomposed"));
  const std::string model = entries[kModel];
  for (std::size_t at = 0; at < model.size(); at += 23) {
    entries[kModel] = damage(model, at);
    attempt(pack(entries, scratch / "in"));
  }

  entries = unpack(sample("torch-2.8"));
  write_file(scratch / "inner", entries["data/weights/model.pt"]);
  Entries inner = unpack(scratch / "inner");
  const std::string pickle = inner["data.pkl"];
  for (std::size_t at = 0; at < pickle.size(); at += 2) {
    inner["data.pkl"] = damage(pickle, at);
    entries["data/weights/model.pt"] = contents(pack(inner, scratch / "inner"));
    attempt(pack(entries, scratch / "in"));
  }
  CHECK(refused > 300);
}

}  // namespace
}  // namespace reknit::engine::testing
