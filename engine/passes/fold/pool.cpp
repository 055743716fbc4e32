#include "engine/passes/fold/pool.h"

#include <fmt/core.h>

#include "engine/analysis/control_flow_uses.h"
#include "engine/passes/fold/state_dict.h"

namespace reknit::engine {
namespace {

std::string_view as_text(const Blob& blob) {
  return {reinterpret_cast<const char*>(blob.bytes().data()), blob.size()};
}

}  // namespace

ConstantPool::ConstantPool(const ConstantNodes& constants, StructuralEdit& edits)
    : program_(constants.program()), edits_(edits) {
  for (const ValueId input : program_.graph.block(Graph::kMain).inputs) {
    paths_.emplace(program_.graph.name(input));
    const State* state = program_.state_of(input);
    if (state == nullptr) continue;
    paths_.insert(state->path);
    // Sharing a buffer of the model's own would let a load change what was folded.
    const bool is_shared =
        state->kind == State::Kind::Constant || state->path.starts_with(folded_name(""));
    if (is_shared && constants.contains(input) && !constants.is_exposed(input) &&
        state->stored == &program_.graph.type(input) &&
        control_flow_uses(input, program_.graph, constants.aliases()).is_plain) {
      shelves_[{state->stored, state->kind}].unhashed.push_back(input);
    }
  }
}

std::string_view ConstantPool::bytes_of(ValueId constant) const {
  return as_text(*program_.state_of(constant)->blob);
}

Datum ConstantPool::constant_for(const FoldPlan::Stored& stored, State::Kind kind) {
  if (!stored.is_computed) {
    const auto [entry, is_new] = taken_over_.try_emplace(stored.blob.get());
    if (is_new) entry->second = add(stored, kind);
    return entry->second;
  }
  if (stored.stays_apart) return add(stored, kind);
  Shelf& shelf = shelves_[{stored.type, kind}];
  if (shelf.unhashed.empty() && shelf.by_hash.empty()) {
    const Datum constant = add(stored, kind);
    shelf.unhashed.push_back(constant.id());
    return constant;
  }
  const std::hash<std::string_view> hash;
  for (const ValueId constant : std::exchange(shelf.unhashed, {}))
    shelf.by_hash.emplace(hash(bytes_of(constant)), constant);

  const std::string_view bytes = as_text(*stored.blob);
  const std::size_t key = hash(bytes);
  for (auto [at, end] = shelf.by_hash.equal_range(key); at != end; ++at) {
    if (bytes_of(at->second) == bytes) return program_.graph.value(at->second);
  }
  const Datum constant = add(stored, kind);
  shelf.by_hash.emplace(key, constant.id());
  return constant;
}

Datum ConstantPool::add(const FoldPlan::Stored& stored, State::Kind kind) {
  const Graph& graph = program_.graph;
  std::string_view name = graph.name(stored.value);
  if (name.empty()) name = graph.op(graph.producer(stored.value)).base;
  const std::string stem = folded_name(name);
  std::string path = stem;
  while (!paths_.insert(path).second) path = fmt::format("{}_{}", stem, ++counters_[stem]);
  return edits_.add_state({kind, path, stored.blob, stored.type});
}

}  // namespace reknit::engine
