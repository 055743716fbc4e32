#include "engine/graph/dialect.h"

#include "engine/ops/op_table.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

void Dialect::learn_from(const Graph& graph) {
  if (!functional || core) return;
  FlatSet<std::uint32_t> seen;
  bool views = false;
  core = true;
  for (std::size_t index = 0; index < graph.node_capacity(); ++index) {
    const Op& op = graph.op(NodeId(index));
    if (!seen.insert(op.id).second) continue;
    core = core && is_core(op);
    copying_views = copying_views || op.is(Trait::ViewCopy);
    views = views || copying_twin(op) != nullptr;
  }
  copying_views = copying_views && !views;
}

}  // namespace reknit::engine
