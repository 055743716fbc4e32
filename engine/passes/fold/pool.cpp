#include "engine/passes/fold/pool.h"

#include <fmt/format.h>

#include "engine/analysis/control_flow_uses.h"
#include "engine/passes/fold/state_dict.h"

namespace reknit::engine {
namespace {

std::string_view as_text(const Blob& blob) {
  return {reinterpret_cast<const char*>(blob.bytes().data()), blob.size()};
}

}  // namespace

ConstantPool::ConstantPool(Rewriter& rewriter) : rewriter_(rewriter), program_(rewriter.program()) {
  const auto is_like_new = [](std::string_view name) { return name.starts_with(kFolded); };
  for (const ValueId input : program_.graph.block(Graph::kMain).inputs) {
    if (is_like_new(program_.graph.name(input))) paths_.emplace(program_.graph.name(input), 0);
    const State* state = program_.state_of(input);
    if (state == nullptr) continue;
    if (is_like_new(state->path)) paths_.emplace(state->path, 0);
    // Sharing a buffer of the model's own would let a load change what was folded.
    if (state->blob &&
        (state->kind == State::Kind::Constant || state->path.starts_with(folded_name(""))))
      shelves_[{state->stored, state->kind}].unhashed.push_back(input);
  }
}

std::vector<Datum> ConstantPool::constants_for(std::span<const FoldPlan::Stored* const> values,
                                               std::span<const State::Kind> kinds,
                                               StructuralEdit& edits) {
  taken_over_ = decltype(taken_over_)();
  shareable_ = decltype(shareable_)();
  std::vector<Datum> constants;
  constants.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    constants.push_back(constant_for(*values[i], kinds[i], edits));
  return constants;
}

/// Edits may have removed it or given it other uses since it was shelved.
bool ConstantPool::may_share(ValueId constant, const Type* type) {
  if (shareable_.contains(constant)) return true;
  const AliasAnalysis& aliases = rewriter_.aliases();
  const bool may = program_.state_of(constant) != nullptr &&
                   &program_.graph.type(constant) == type &&
                   rewriter_.constants().is_constant(constant) &&
                   (aliases.facts(constant) & AliasAnalysis::kEscapes) == 0 &&
                   control_flow_uses(constant, program_.graph, aliases).is_plain;
  if (may) shareable_.insert(constant);
  return may;
}

Datum ConstantPool::constant_for(const FoldPlan::Stored& stored, State::Kind kind,
                                 StructuralEdit& edits) {
  if (!stored.is_computed) {
    const auto [entry, is_new] = taken_over_.try_emplace(stored.blob.get());
    if (is_new) entry.value() = add(stored, kind, edits);
    return entry->second;
  }
  if (stored.stays_apart) return add(stored, kind, edits);

  Shelf& shelf = shelves_[{stored.type, kind}];
  if (shelf.unhashed.empty() && shelf.by_hash.empty()) {
    const Datum constant = add(stored, kind, edits);
    shelf.unhashed.push_back(constant.id());
    return constant;
  }
  const std::hash<std::string_view> hash;
  const auto bytes_of = [&](ValueId constant) {
    return as_text(*program_.state_of(constant)->blob);
  };
  for (const ValueId constant : std::exchange(shelf.unhashed, {})) {
    if (may_share(constant, stored.type)) shelf.by_hash.emplace(hash(bytes_of(constant)), constant);
  }
  const std::string_view bytes = as_text(*stored.blob);
  ValueId& constant = shelf.by_hash[hash(bytes)];
  if (!constant || !may_share(constant, stored.type) || bytes_of(constant) != bytes)
    constant = add(stored, kind, edits).id();
  return program_.graph.value(constant);
}

Datum ConstantPool::add(const FoldPlan::Stored& stored, State::Kind kind, StructuralEdit& edits) {
  const Graph& graph = program_.graph;
  std::string_view name = graph.name(stored.value);
  if (name.empty()) name = graph.op(graph.producer(stored.value)).base;
  const std::string stem = folded_name(name);
  std::string path = stem;
  while (!paths_.emplace(path, 0).second) path = fmt::format("{}_{}", stem, ++paths_[stem]);
  return edits.add_state({kind, std::move(path), stored.blob, stored.type});
}

}  // namespace reknit::engine
