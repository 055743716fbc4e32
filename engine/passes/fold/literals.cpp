#include "engine/passes/fold/literals.h"

#include <fmt/format.h>

#include "engine/eval/recipe.h"
#include "engine/ops/op_table.h"
#include "engine/rewrite/structural_edit.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

std::vector<NodeId> literals_in(const Graph& graph) {
  std::vector<NodeId> literals;
  for (const BlockId block : graph.live_blocks()) {
    std::ranges::copy_if(graph.nodes(block), std::back_inserter(literals),
                         [&](NodeId node) { return graph.op(node).is(Trait::Literal); });
  }
  return literals;
}

/// Floats are buffers, so that they follow `Module.to(dtype)`.
State state_for(const Datum& literal, const Program& program, Evaluator& evaluator) {
  Recipe recipe(program);
  const std::optional<Contents> data = recipe.compute(recipe.copy(literal.id()), evaluator);
  if (!data) throw Error(program.path + ": a rule's `tensor` is too large to store");
  const bool is_float = category(literal.type().dtype) == Category::Floating;
  return {.kind = is_float ? State::Kind::TransientBuffer : State::Kind::Constant,
          .blob = std::get<Tensor>(*data).blob(),
          .stored = &literal.type()};
}

}  // namespace

void store_literals(Rewriter& rewriter, StateDict& state_dict) {
  const Program& program = rewriter.program();
  const Graph& graph = program.graph;
  if (!graph.may_have(Trait::Literal)) return;
  rewriter.refresh();
  const std::vector<NodeId> literals = literals_in(graph);
  FlatSet<std::string> paths;
  for (const auto& [input, state] : program.signature.state) paths.insert(state.path);
  // Each call makes a tensor of its own, and one that is written or returned must stay so.
  std::vector<bool> is_copied;
  is_copied.reserve(literals.size());
  for (const NodeId node : literals)
    is_copied.push_back(rewriter.aliases().facts(graph.result(node).id()) != 0);

  Evaluator evaluator({.processor = Processor::Cpu});
  StructuralEdit edits(rewriter);
  std::size_t serial = 0;
  for (std::size_t i = 0; i < literals.size(); ++i) {
    const Datum literal = graph.result(literals[i]);
    State state = state_for(literal, program, evaluator);
    do {
      state.path = fmt::format("{}_tensor_{}", kFolded, serial++);
    } while (!paths.insert(state.path).second);
    if (state.kind != State::Kind::Constant) state_dict.note_buffer();
    const Datum constant =
        edits.pass_into(graph.block_of(literals[i]), edits.add_state(std::move(state)));
    if (is_copied[i] ||
        !edits.substitute(std::array{Replacement{literal, constant}}, Relation::SameTensor)) {
      edits.rebuild(literals[i], builtin_op("aten.clone.default"),
                    std::array{constant, Datum::none()}, {&literal, 1});
    } else {
      edits.erase(literals[i]);
    }
  }
  edits.complete_calls();
  edits.commit();
}

}  // namespace reknit::engine
