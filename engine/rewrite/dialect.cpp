#include "engine/rewrite/dialect.h"

#include "engine/ops/op_table.h"
#include "engine/rewrite/stated_dialect.h"

namespace reknit::engine {
namespace {

bool is_core(const Op& op) {
  if (op.is(Trait::Core) || op.is(Trait::Assertion) || op.space != "aten") return true;
  const Op* view = op.is(Trait::ViewCopy) ? viewing_twin(op) : nullptr;
  return view != nullptr && view->is(Trait::Core);
}

}  // namespace

Dialect Dialect::of(const Program& program) {
  if (const auto* stated = dynamic_cast<const StatedDialect*>(program.container.get())) {
    return stated->dialect;
  }
  if (!program.functional) return {};
  const Graph& graph = program.graph;
  std::vector<bool> seen;
  bool core = true;
  bool copies = false;
  bool views = false;
  for (const BlockId block : graph.live_blocks()) {
    for (const NodeId node : graph.nodes(block)) {
      const Op& op = graph.op(node);
      if (op.id >= seen.size()) seen.resize(op.id + 1);
      if (seen[op.id]) continue;
      seen[op.id] = true;
      core = core && is_core(op);
      copies = copies || op.is(Trait::ViewCopy);
      views = views || copying_twin(op) != nullptr;
    }
  }
  return {.core = core, .copying_views = copies && !views};
}

bool Dialect::allows(const Op& op) const { return !core || is_core(op); }

}  // namespace reknit::engine
