// Answers tests/pytorch/test_inference.py: a line of JSON for each call that it reads. With
// --list it prints instead the ops that have inference, and what they need of layouts. With
// --prelude it prints the ops that the prelude defines, and whether their bodies compute.

#include <array>
#include <exception>
#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/definitions/stager.h"
#include "engine/ops/binding.h"
#include "engine/ops/effects.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/op_table.h"
#include "engine/precompile/precompiled.h"
#include "tests/probe/call_decoder.h"

namespace reknit::probe {
namespace {

using namespace engine;  // NOLINT(google-build-using-namespace)

template <class Enum>
const char* word(Enum value, const std::array<const char*, 3>& words) {
  return words.at(static_cast<std::size_t>(value));
}

std::int64_t example(Size size) { return hint(size).value_or(-1); }

std::string examples(std::span<const Size> sizes) {
  std::vector<std::int64_t> values;
  for (const Size size : sizes) values.push_back(example(size));
  return fmt::format("[{}]", fmt::join(values, ","));
}

std::string json_of(const Type& type) {
  if (!type.is_tensor()) return std::to_string(example(type.scalar));
  return fmt::format(R"({{"dtype":"{}","sizes":{},"strides":{},"offset":{}}})", name_of(type.dtype),
                     examples(type.sizes), examples(type.strides), example(type.offset));
}

std::string json_of(Inference status, const std::vector<const Type*>& results) {
  std::vector<std::string> texts;
  texts.reserve(results.size());
  for (const Type* result : results) texts.push_back(json_of(*result));
  return fmt::format(R"({{"status":"{}","results":[{}]}})",
                     word(status, {"known", "unknown", "invalid"}), fmt::join(texts, ","));
}

std::string inferred(const Op& op, Arguments arguments, Types& types) {
  std::vector<const Type*> results;
  const Inference status = infer(op, arguments, types, results);
  return json_of(status, results);
}

/// The types that the prelude gives.
std::string defined(const Op& op, Arguments arguments, Program& scratch) {
  Arena arena;
  const Arguments inputs = map_leaves(arguments, arena, [&](const Datum& leaf) {
    return leaf.is_value() ? scratch.graph.add_input(Graph::kMain, &leaf.type()) : leaf;
  });
  std::vector<const Type*> results;
  const bool is_known =
      Stager(scratch, Definitions::prelude()).infer(op, inputs, Datum::unbound(), results);
  return json_of(is_known ? Inference::Known : Inference::Unknown, results);
}

/// The call is inferred as it is spelled, and again after each way of respelling it.
void answer(const std::string& line, Program& scratch) {
  Types& types = scratch.types;
  DecodedCall call(line, types);
  const Op& op = call.op();
  const std::span<Datum> arguments = call.arguments();
  std::vector<std::string> spellings{inferred(op, arguments, types)};
  fmt::print(R"({{"aliasing":"{}","copies":{},"writes_first":{},)",
             word(aliasing(op, arguments), {"fresh", "view", "maybe"}),
             word(copies(op, arguments), {"false", "true", "null"}), writes(op, arguments, 0));
  if (Definitions::prelude().defines(op))
    fmt::print("\"body\":{},", defined(op, arguments, scratch));
  normalize(op, arguments, call.arena());
  spellings.push_back(inferred(op, arguments, types));
  resolve(op, arguments, call.arena());
  spellings.push_back(inferred(op, arguments, types));
  make_implicit(op, arguments, call.arena());
  spellings.push_back(inferred(op, arguments, types));
  fmt::print("\"spellings\":[{}]}}\n", fmt::join(spellings, ","));
}

void list_ops() {
  for (const std::string_view space : {"aten", "quantized_decomposed"}) {
    for (const std::string_view base : op_names(space)) {
      for (const Op* op : overloads_of(space, base)) {
        if (op->base != base || !has_inference(*op)) continue;
        fmt::print("{} {}\n", op->name(), word(layout_need(*op), {"nothing", "format", "strides"}));
      }
    }
  }
}

void list_prelude() {
  const Op* last = nullptr;
  for (const PrecompiledDefinition& definition : precompiled_prelude()) {
    const Op& op = op_with_id(definition.op);
    if (std::exchange(last, &op) == &op) continue;
    fmt::print("{} {}\n", op.name(), Definitions::prelude().computes(op) ? "values" : "types");
  }
}

void answer_all() {
  Program scratch;
  Types& types = scratch.types;
  // One size for each range that exports declare. Results are printed for the hint.
  types.symbols().declare({.name = "s0", .min = 0, .hint = 7});
  types.symbols().declare({.name = "s2", .min = 2, .hint = 7});
  for (std::string line; std::getline(std::cin, line);) answer(line, scratch);
}

}  // namespace
}  // namespace reknit::probe

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == "--list") {
    reknit::probe::list_ops();
  } else if (argc > 1 && std::string_view(argv[1]) == "--prelude") {
    reknit::probe::list_prelude();
  } else {
    reknit::probe::answer_all();
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
