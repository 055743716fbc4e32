#include "engine/pipeline/split_const.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/graph/clone.h"
#include "engine/passes/fold/cut.h"
#include "engine/passes/fold/settings.h"
#include "engine/pipeline/declared_ops.h"
#include "engine/pipeline/pipeline.h"
#include "engine/rewrite/structural_edit.h"

namespace reknit::engine {

ConstantPart find_constant_part(const Pipeline& pipeline, Program& program,
                                FunctionRef<bool(NodeId)> skip) {
  adopt_declared_ops(program, pipeline.catalog().library().custom_ops.all());
  const Graph& graph = program.graph;
  const FoldSettings settings(pipeline.catalog().pass_settings(), {});
  Rewriter rewriter(program, pipeline.rewriter_options());

  // A symbol that comes from data is bound in one program, and means nothing in the other.
  const auto is_static = [](const Datum& value) { return value.type().is_static(); };
  const ConstantNodes constants(rewriter, whole_scope(graph), ConstantNodes::Purpose::Splitting,
                                [&](NodeId node) {
                                  if (settings.skips(graph.op(node)) || skip(node))
                                    return NotFoldedReason::Skipped;
                                  return std::ranges::all_of(graph.results(node), is_static)
                                             ? NotFoldedReason::None
                                             : NotFoldedReason::NoStaticTensor;
                                });
  const Cut cut(constants, [&](ValueId value) {
    return settings.leaves_last(graph.op(graph.producer(value))) ? NotFoldedReason::Transpose
                                                                 : NotFoldedReason::None;
  });

  ConstantPart part{.state = constants.inputs()};
  const auto goes = [&](NodeId node) { return cut.goes(node); };
  std::ranges::copy_if(constants.candidates(), std::back_inserter(part.moved), goes);
  part.nodes = constants.with_sources(part.moved);
  std::ranges::copy_if(part.state, std::back_inserter(part.edge), [&](ValueId input) {
    return !std::ranges::all_of(graph.uses(input), goes,
                                [&](UseId use) { return graph.user(use); });
  });
  std::ranges::copy(cut.edge(), std::back_inserter(part.edge));
  return part;
}

std::unique_ptr<Program> split_off(const ConstantPart& part, Program& program) {
  std::unique_ptr<Program> constant = excerpt(program, part.state, part.nodes, part.edge);

  const Graph& graph = program.graph;
  Rewriter rewriter(program, {});
  StructuralEdit edits(rewriter);
  const std::vector<Datum> arguments = edits.add_arguments(part.edge);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    edits.substitute(std::array{Replacement{graph.value(part.edge[i]), arguments[i]}},
                     Relation::SameTensor);
  }
  for (const NodeId node : part.moved | std::views::reverse) edits.erase(node);
  edits.remove_state(part.state);
  edits.commit();
  return constant;
}

}  // namespace reknit::engine
