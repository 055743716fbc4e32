#include <algorithm>

#include "engine/graph/clone.h"
#include "engine/graph/traversal.h"
#include "engine/tools/check/comparison.h"

namespace reknit::engine::check {
namespace {

/// Stages copies of calls, with the body of each declared op in its place.
class Inliner {
 public:
  Inliner(Program& program, const dsl::Library& library, Interpreter& interpreter)
      : graph_(program.graph),
        library_(library),
        interpreter_(interpreter),
        builder_(program.graph, program.types, {}) {}

  /// Returns whether there was an op to inline.
  bool copy(std::span<const NodeId> nodes) {
    const auto has_body = [&](NodeId node) { return definition_of(node) != nullptr; };
    if (std::ranges::none_of(nodes, has_body)) return false;
    bool inlined = false;
    for (const NodeId node : nodes) {
      const Datum outcome = has_body(node) ? expand(node) : Datum::unbound();
      if (!outcome.is_bound()) {
        cloner_.clone(node);
        continue;
      }
      inlined = true;
      const Arguments results = graph_.results(node);
      std::size_t position = 0;
      for_each_leaf({&outcome, 1}, [&](const Datum& leaf) {
        if (position < results.size()) cloner_.set_copy(results[position++].id(), leaf);
      });
    }
    return inlined;
  }

  Arguments copies_of(Arguments values) { return cloner_.copies_of(values); }

 private:
  const dsl::Definition* definition_of(NodeId node) const {
    const auto found =
        std::ranges::find(library_.definitions, &graph_.op(node), &dsl::Definition::op);
    return found == library_.definitions.end() ? nullptr : &*found;
  }

  /// A last op without inference takes the type of the call that it stands for.
  Datum expand(NodeId node) {
    const dsl::Definition& definition = *definition_of(node);
    const std::span<Datum> slots = arena_.allocate<Datum>(definition.slot_count);
    std::ranges::copy(copies_of(graph_.arguments(node)), slots.begin());
    return interpreter_.evaluate(definition.body, slots, outcome_of(graph_, node));
  }

  const Graph& graph_;
  const dsl::Library& library_;
  Interpreter& interpreter_;
  GraphBuilder builder_;
  Cloner cloner_{graph_, builder_};
  Arena arena_;
};

}  // namespace

std::vector<NodeId> calls_behind(const Graph& graph, Arguments values,
                                 std::span<const NodeId> nodes) {
  std::vector<NodeId> roots(nodes.begin(), nodes.end());
  for (const Datum& value : values) roots.push_back(graph.producer(value.id()));
  std::vector<NodeId> calls = Traversal(graph).upstream(roots);
  std::erase_if(calls, [&](NodeId node) { return !graph.is_call(node); });
  std::ranges::sort(calls);  // Writes keep their order. Nothing has been moved, so ids give it.
  return calls;
}

Side side_of(Program& program, Arguments values, std::span<const NodeId> assertions,
             const dsl::Library& library, Interpreter& interpreter) {
  Side side{.nodes = calls_behind(program.graph, values, assertions)};
  if (Inliner inliner(program, library, interpreter);
      inliner.copy(side.nodes) && assertions.empty()) {
    return side_of(program, inliner.copies_of(values), {}, library, interpreter);
  }
  for (const Datum& value : values) side.values.push_back(value.id());
  return side;
}

}  // namespace reknit::engine::check
