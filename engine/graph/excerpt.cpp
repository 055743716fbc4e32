#include "engine/graph/excerpt.h"

#include <vector>

namespace reknit::engine {
namespace {

/// Origins keep their ids, by which the container knows them.
class Copier {
 public:
  Copier(const Program& from, Program& to) : from_(from), to_(to) {
    copies_.grow_to(from.graph.value_capacity());
    to.origins.grow_to(from.origins.size());
    for (std::size_t i = 0; i < from.origins.size(); ++i) {
      const Origin& origin = from.origins[OriginId(i)];
      to.origins[OriginId(i)] = {to.text.copy(origin.metadata), to.text.copy(origin.name),
                                 to.text.copy(origin.rest)};
    }
  }

  const Datum& copy_of(ValueId value) const { return copies_[value]; }

  void copy_input(ValueId input, BlockId block) {
    adopt(input, to_.graph.add_input(block, to_.types.intern(from_.graph.type(input))));
    const State* state = from_.state_of(input);
    if (state == nullptr) return;
    State& copy = to_.state[copies_[input].id()] = *state;
    if (copy.stored != nullptr) copy.stored = to_.types.intern(*copy.stored);
  }

  void copy_call(NodeId call, BlockId block) {
    const Graph& graph = from_.graph;
    const Arguments results = graph.results(call);
    std::vector<const Type*> types;
    for (const Datum& result : results) types.push_back(to_.types.intern(result.type()));
    const OriginId origin = graph.origin(call);
    const NodeId copy =
        to_.graph.append(block, graph.op(call), copy_all(graph.arguments(call)), types, origin);
    if (from_.spellings.contains(call) && !graph.has_blocks(call))
      to_.spellings[copy] = copy_all(from_.spelled_arguments(call, to_.text));
    if (const auto pin = from_.pins.find(call); pin != from_.pins.end())
      to_.pins[copy] = pin->second;
    if (origin && from_.origins[origin].node == call) to_.origins[origin].node = copy;
    for (std::size_t i = 0; i < results.size(); ++i)
      adopt(results[i].id(), to_.graph.results(copy)[i]);
  }

 private:
  void adopt(ValueId value, const Datum& copy) {
    copies_[value] = copy;
    to_.graph.set_name(copy.id(), from_.graph.name(value));
    const auto tags = from_.tags.find(value);
    if (tags == from_.tags.end()) return;
    for (const auto& [key, tag] : tags->second) to_.tags[copy.id()][key] = copy_datum(tag);
  }

  Arguments copy_all(Arguments data) {
    const std::span<Datum> copies = to_.text.copy(data);
    for (Datum& datum : copies) datum = copy_datum(datum);
    return copies;
  }

  Datum copy_datum(const Datum& datum) {
    switch (datum.kind()) {
      case Datum::Kind::Value: return copies_[datum.id()];
      case Datum::Kind::List: return Datum::list(copy_all(datum.items()));
      case Datum::Kind::Block: return Datum::of(copy_block(datum.as_block()));
      case Datum::Kind::String: return Datum::string(to_.text.copy(datum.text()));
      case Datum::Kind::Opaque: return Datum::opaque(to_.text.copy(datum.text()));
      default: return datum;
    }
  }

  BlockId copy_block(BlockId block) {
    const Graph& graph = from_.graph;
    const BlockId copy = to_.graph.add_block(graph.block(block).name, graph.block(block).origin);
    for (const ValueId input : graph.block(block).inputs) copy_input(input, copy);
    for (const NodeId node : graph.nodes(block)) {
      if (graph.is_call(node)) copy_call(node, copy);
    }
    to_.graph.set_outputs(copy, copy_all(graph.outputs(block)));
    return copy;
  }

  const Program& from_;
  Program& to_;
  IdVector<ValueId, Datum> copies_;
};

}  // namespace

std::unique_ptr<Program> excerpt(const Program& program, std::span<const ValueId> inputs,
                                 std::span<const NodeId> calls, std::span<const ValueId> outputs) {
  auto part = std::make_unique<Program>();
  part->functional = program.functional;
  part->fixed_dim_orders = program.fixed_dim_orders;
  part->gradients = program.gradients;
  part->path = program.path;
  part->container = program.container;

  Copier copier(program, *part);
  for (const ValueId input : inputs) copier.copy_input(input, Graph::kMain);
  for (const NodeId call : calls) copier.copy_call(call, Graph::kMain);
  std::vector<Datum> results;
  for (const ValueId output : outputs) results.push_back(copier.copy_of(output));
  part->graph.set_outputs(Graph::kMain, results);
  part->outputs.resize(outputs.size());
  return part;
}

}  // namespace reknit::engine
