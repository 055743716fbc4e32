#include "engine/graph/dialect.h"

#include "engine/ops/op_table.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

void Dialect::learn_from(const Graph& graph) {
  if (!functional && !core) return;
  FlatSet<std::uint32_t> seen;
  bool views = false;
  bool copies = false;
  for (std::size_t index = 0; index < graph.node_capacity(); ++index) {
    const Op& op = graph.op(NodeId(index));
    if (!seen.insert(op.id).second) continue;
    if (!is_core(op)) preserved.push_back(&op);
    copies = copies || op.is(Trait::ViewCopy);
    views = views || copying_twin(op) != nullptr;
  }
  if (core) return;
  core = preserved.empty();
  copying_views = (copying_views || copies) && !views;
}

bool Dialect::preserves(const Op& op) const {
  return std::ranges::any_of(preserved,
                             [&](const Op* own) { return own == &op || own == copying_twin(op); });
}

}  // namespace reknit::engine
