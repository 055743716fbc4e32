#include "engine/graph/clone.h"

namespace reknit::engine {

std::span<Datum> Cloner::copies_of(Arguments data) {
  return map_leaves(data, lists_, [&](const Datum& leaf) {
    if (leaf.is(Datum::Kind::Block)) return Datum::of(clone_block(leaf.as_block()));
    const auto copy = leaf.is_value() ? copies_.find(leaf.id()) : copies_.end();
    return copy == copies_.end() ? leaf : copy->second;
  });
}

NodeId Cloner::clone(NodeId call, Arguments arguments, std::span<const Type* const> types) {
  const NodeId copy = builder_->add(source_.op(call), arguments, types, source_.origin(call));
  for (std::size_t i = 0; i < types.size(); ++i)
    set_copy(source_.results(call)[i].id(), builder_->graph().results(copy)[i]);
  return calls_.emplace_back(call, copy).second;
}

NodeId Cloner::clone(NodeId call) {
  std::vector<const Type*> types = types_of(source_.results(call));
  for (const Type*& type : types) type = builder_->types().intern(*type);
  return clone(call, copies_of(source_.arguments(call)), types);
}

Datum Cloner::clone_input(ValueId input, BlockId block, const Type* type) {
  if (type == nullptr) type = builder_->types().intern(source_.type(input));
  return copies_[input] = builder_->graph().add_input(block, type);
}

BlockId Cloner::clone_block(BlockId block) {
  Graph& graph = builder_->graph();
  const BlockId copy = graph.add_block(source_.block(block).name, source_.block(block).origin);
  GraphBuilder inner(graph, builder_->types(), copy);
  GraphBuilder* const outer = std::exchange(builder_, &inner);
  for (const ValueId input : source_.block(block).inputs) clone_input(input, copy);
  for (const NodeId node : source_.nodes(block)) {
    if (source_.is_call(node)) clone(node);
  }
  graph.set_outputs(copy, copies_of(source_.outputs(block)));
  builder_ = outer;
  return copy;
}

void Cloner::copy_attributes(const Program& from, Program& to) const {
  to.objects.insert(to.objects.end(), from.objects.begin(), from.objects.end());
  for (const auto& [value, copy] : copies_) {
    to.graph.set_name(copy.id(), source_.name(value));
    if (const State* state = from.state_of(value)) {
      State& same = to.signature.state[copy.id()] = *state;
      if (same.stored != nullptr) same.stored = to.types.intern(*same.stored);
    }
    if (const auto tags = from.tags.find(value); tags != from.tags.end()) {
      for (const auto& [key, tag] : tags->second) to.tags[copy.id()][key] = to.own(tag);
    }
  }
}

void Cloner::copy_records(const Program& from, Program& to) const {
  to.originals.grow_to(from.originals.size());
  for (const auto& [call, copy] : calls_) {
    if (from.spellings.contains(call) && !source_.has_blocks(call))
      to.spellings[copy] = to.own(Datum::list(from.spellings.at(call))).items();
    if (from.pins.contains(call)) to.pins[copy] = from.pins.at(call);
    if (from.is_original(call)) to.originals[source_.origin(call)] = copy;
  }
}

std::unique_ptr<Program> excerpt(const Program& program, std::span<const ValueId> inputs,
                                 std::span<const NodeId> calls, std::span<const ValueId> outputs) {
  auto part = std::make_unique<Program>();
  part->dialect = program.dialect;
  part->gradients = program.gradients;
  part->path = program.path;
  part->container = program.container;

  GraphBuilder builder(part->graph, part->types);
  Cloner cloner(program.graph, builder);
  for (const ValueId input : inputs) cloner.clone_input(input);
  for (const NodeId call : calls) cloner.clone(call);
  cloner.copy_attributes(program, *part);
  cloner.copy_records(program, *part);
  std::vector<Datum> results;
  for (const ValueId output : outputs) results.push_back(program.graph.value(output));
  part->graph.set_outputs(Graph::kMain, cloner.copies_of(results));
  part->signature.outputs.resize(outputs.size());
  return part;
}

}  // namespace reknit::engine
