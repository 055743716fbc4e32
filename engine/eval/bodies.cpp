// The part of dispatch.h that runs an op as the calls of its body. The body is expanded for the
// very types at hand, so it meets no dynamic size.

#include <ranges>

#include "engine/definitions/stager.h"
#include "engine/eval/dispatch.h"
#include "engine/eval/eval_error.h"
#include "engine/ops/binding.h"

namespace reknit::engine::eval {
namespace {

/// Runs the staged calls of a scratch graph in order, and frees each value after its last use.
class Expansion {
 public:
  Expansion(const Context& context, const Graph& graph) : context_(context), graph_(graph) {
    ++context_.depth;
  }

  void give(ValueId input, const Array& array, const Type* type) {
    cells_.grow_to(graph_.value_capacity());
    cells_[input] = {array, type};
  }

  std::vector<Held> run(Arguments results) && {
    cells_.grow_to(graph_.value_capacity());
    const auto need = [&](const Datum& leaf) {
      if (leaf.is_value()) ++cells_[leaf.id()].uses_left;
    };
    for_each_leaf(results, need);
    std::vector<NodeId> calls;
    for (std::size_t index = graph_.node_capacity(); index-- > 0;) {
      const NodeId node(index);
      if (!graph_.is_call(node) || !is_needed(node)) continue;
      calls.push_back(node);
      for_each_leaf(graph_.arguments(node), need);
    }
    for (const NodeId call : calls | std::views::reverse) execute(call);

    std::vector<Held> held;
    held.reserve(results.size());
    for (const Datum& result : results) held.push_back(result.is_value() ? take(result) : result);
    return held;
  }

 private:
  struct Cell {
    Held held;
    const Type* type = nullptr;
    std::size_t uses_left = 0;
  };

  /// An assert counts, since it may be how a body raises.
  bool is_needed(NodeId node) const {
    return graph_.op(node).is(Trait::HasEffects) ||
           std::ranges::any_of(graph_.results(node), [&](const Datum& result) {
             return cells_[result.id()].uses_left > 0;
           });
  }

  Held take(const Datum& value) {
    Cell& cell = cells_[value.id()];
    return --cell.uses_left == 0 ? std::exchange(cell.held, Datum()) : cell.held;
  }

  void execute(NodeId node) {
    const Op& op = graph_.op(node);
    support_only(!op.is_any(Trait::Mutating, Trait::SeesStorage),
                 "its body needs memory of its own");
    std::vector<Array> tensors;
    Arena arena;
    const std::span<Datum> arguments =
        map_leaves(graph_.arguments(node), arena, [&](const Datum& leaf) {
          if (!leaf.is_value()) return leaf;
          Held held = take(leaf);
          if (const Datum* scalar = std::get_if<Datum>(&held)) return *scalar;
          tensors.push_back(std::get<Array>(std::move(held)));
          return Datum::value(ValueId(tensors.size() - 1), cells_[leaf.id()].type);
        });
    normalize(op, arguments, arena);

    const Arguments results = graph_.results(node);
    Outcome outcome;
    dispatch(context_, {op, arguments, tensors, results}, outcome);
    for (std::size_t i = 0; i < results.size(); ++i) {
      Cell& cell = cells_[results[i].id()];
      cell.held = std::move(outcome.results[i]);
      if (const Array* array = std::get_if<Array>(&cell.held))
        cell.type = type_of(*array, results[i].type().device, context_.types);
    }
  }

  Context context_;
  const Graph& graph_;
  IdVector<ValueId, Cell> cells_;
};

}  // namespace

std::vector<Held> run_body(const Context& context, const Op& op, const BoundCall& call) {
  constexpr std::size_t kMostNested = 16;
  support_only(context.depth < kMostNested, "its body leads back to it");
  Program scratch;
  Expansion expansion(context, scratch.graph);
  Arena arena;
  const Arguments arguments = map_leaves(call.arguments, arena, [&](const Datum& leaf) {
    if (!leaf.is_value()) return leaf;
    const Datum input = scratch.graph.add_input(Graph::kMain, scratch.types.intern(leaf.type()));
    expansion.give(input.id(), call.tensors[leaf.id().index()], &leaf.type());
    return input;
  });

  // The last call of a body may have no inference, and then takes the recorded types.
  const bool is_recorded = std::ranges::all_of(
      call.recorded, [](const Datum& result) { return result.type().is_static(); });
  const Datum recorded = op.returns_many() || call.recorded.empty() ? Datum::list(call.recorded)
                                                                    : call.recorded.front();
  Stager stager(scratch, context.definitions);
  const Datum outcome =
      stager.expand(op, arguments, is_recorded ? recorded : Datum::unbound(), true);
  if (!outcome.is_bound()) throw EvalError(EvalFailure::Kind::Unsupported, stager.refusal());
  return std::move(expansion).run(outcome.is_list() ? outcome.items() : Arguments(&outcome, 1));
}

}  // namespace reknit::engine::eval
