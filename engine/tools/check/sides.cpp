#include "engine/tools/check/sides.h"

#include <algorithm>
#include <unordered_map>

#include "engine/match/matcher.h"

namespace reknit::engine::check {
namespace {

/// Stages copies of calls, with the body of each declared op in its place.
class Inliner {
 public:
  Inliner(Graph& graph, const dsl::Library& library, Interpreter& interpreter)
      : graph_(graph), library_(library), interpreter_(interpreter) {}

  /// Returns whether there was an op to inline.
  bool copy(std::span<const NodeId> nodes) {
    const auto has_body = [&](NodeId node) { return definition_of(node) != nullptr; };
    if (std::ranges::none_of(nodes, has_body)) return false;
    bool inlined = false;
    for (const NodeId node : nodes) {
      const Arguments arguments = copy_of(Datum::list(graph_.arguments(node))).items();
      Datum outcome = has_body(node) ? expand(node, arguments) : Datum::unbound();
      inlined = inlined || outcome.is_bound();
      if (!outcome.is_bound()) {
        std::vector<const Type*> types;
        for (const Datum& result : graph_.results(node)) types.push_back(&result.type());
        outcome = outcome_of(graph_, graph_.stage(graph_.op(node), arguments, types));
      }
      const Arguments results = graph_.results(node);
      std::size_t position = 0;
      for_each_leaf({&outcome, 1}, [&](const Datum& leaf) {
        if (position < results.size()) copies_[results[position++].id()] = leaf;
      });
    }
    return inlined;
  }

  Datum copy_of(const Datum& datum) {
    if (datum.is_value() && copies_.contains(datum.id())) return copies_.at(datum.id());
    if (!datum.is_list()) return datum;
    const std::span<Datum> items = arena_.copy(datum.items());
    for (Datum& item : items) item = copy_of(item);
    return Datum::list(items);
  }

 private:
  const dsl::Definition* definition_of(NodeId node) const {
    const auto found =
        std::ranges::find(library_.definitions, &graph_.op(node), &dsl::Definition::op);
    return found == library_.definitions.end() ? nullptr : &*found;
  }

  /// A last op without inference takes the type of the call that it stands for.
  Datum expand(NodeId node, Arguments arguments) {
    const dsl::Definition& definition = *definition_of(node);
    const std::span<Datum> slots = arena_.allocate<Datum>(definition.slot_count);
    std::ranges::copy(arguments, slots.begin());
    return interpreter_.evaluate(definition.body, slots, outcome_of(graph_, node));
  }

  Graph& graph_;
  const dsl::Library& library_;
  Interpreter& interpreter_;
  std::unordered_map<ValueId, Datum> copies_;
  Arena arena_;
};

}  // namespace

std::vector<NodeId> calls_behind(const Graph& graph, Arguments values,
                                 std::span<const NodeId> nodes) {
  std::vector<bool> needed(graph.node_capacity());
  for (const NodeId node : nodes) needed[node.index()] = true;
  for (const Datum& value : values) needed[graph.producer(value.id()).index()] = true;
  // Nothing has been moved, so ids increase from operands to users.
  std::vector<NodeId> calls;
  for (std::size_t index = needed.size(); index-- > 0;) {
    const NodeId node(index);
    if (!needed[index] || !graph.is_call(node)) continue;
    calls.push_back(node);
    for (const Use& use : graph.operands(node))
      needed[graph.producer(use.value().id()).index()] = true;
  }
  std::ranges::reverse(calls);
  return calls;
}

Side side_of(Graph& graph, Arguments values, std::span<const NodeId> assertions,
             const dsl::Library& library, Interpreter& interpreter) {
  Side side{.nodes = calls_behind(graph, values, assertions)};
  if (Inliner inliner(graph, library, interpreter);
      inliner.copy(side.nodes) && assertions.empty()) {
    return side_of(graph, inliner.copy_of(Datum::list(values)).items(), {}, library, interpreter);
  }
  for (const Datum& value : values) side.values.push_back(value.id());
  return side;
}

}  // namespace reknit::engine::check
