#include "engine/pipeline/declared_ops.h"

#include <algorithm>

#include "engine/ops/binding.h"
#include "engine/rewrite/structural_edit.h"

namespace reknit::engine {
namespace {

void adopt(NodeId node, const Op& declared, const Graph& graph, StructuralEdit& edits) {
  std::vector<std::string_view> keywords;
  for (const Parameter& parameter : graph.op(node).parameters) {
    if (parameter.keyword_only || !keywords.empty()) keywords.emplace_back(parameter.name);
  }
  Arena arena;
  const auto arguments = bind_arguments(declared, graph.arguments(node), keywords, arena);
  const Arguments results = graph.results(node);
  // An op that returns nothing may be recorded as returning None.
  const bool gives_none = declared.returns.empty() && results.size() == 1 &&
                          results.front().type().kind == Type::Kind::None;
  if (arguments &&
      (declared.returns_list() || declared.returns.size() == results.size() || gives_none))
    edits.rebuild(node, declared, *arguments, results);
}

}  // namespace

void adopt_declared_ops(Program& program, std::span<const Op* const> declared) {
  const Graph& graph = program.graph;
  std::vector<std::pair<NodeId, const Op*>> calls;
  FlatMap<std::string_view, const Op*> schemas;
  for (const Op* op : declared) schemas.emplace(op->target, op);
  for (const BlockId block : declared.empty() ? std::vector<BlockId>() : graph.live_blocks()) {
    for (const NodeId node : graph.nodes(block)) {
      const Op& op = graph.op(node);
      if (graph.has_blocks(node) || (!op.is(Trait::Opaque) && !op.is(Trait::Declared))) continue;
      const auto schema = schemas.find(op.target);
      if (schema != schemas.end() && schema->second != &op)
        calls.emplace_back(node, schema->second);
    }
  }
  if (calls.empty()) return;
  Rewriter rewriter(program, {});
  StructuralEdit edits(rewriter);
  for (const auto& [node, op] : calls) adopt(node, *op, graph, edits);
  edits.commit();
}

}  // namespace reknit::engine
