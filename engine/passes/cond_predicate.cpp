#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "engine/graph/subgraphs.h"
#include "engine/passes/pass.h"
#include "engine/passes/relocation.h"

namespace reknit::engine {
namespace {

class PredicatesOnCpu final : public Pass {
 public:
  explicit PredicatesOnCpu(const PassContext& context)
      : rewriter_(context.rewriter),
        report_(context.report),
        moves_persistent_(context.settings.at("cond_predicate.persistent").as_bool()) {}

  void run() override {
    notes_.clear();
    const Program& program = rewriter_.program();
    if (program.graph.block_capacity() == 1) return;
    rewriter_.refresh();
    for (const ValueId flag : flags()) {
      const Device device = program.graph.type(flag).device;
      if (device.is_cpu() || rewriter_.fuel() == 0) continue;
      const Relocation relocation(rewriter_.program(), flag, moves_persistent_);
      if (relocation.reason().empty()) {
        StructuralEdit edits(rewriter_);
        relocation.apply(edits);
        edits.commit("cond_predicate", 1);
      } else {
        notes_.push_back(fmt::format("the predicate `{}` stays on {}, because {}",
                                     program.state_of(flag)->path, name_of(device),
                                     relocation.reason()));
      }
    }
  }

  void finish() override { std::ranges::move(notes_, std::back_inserter(report_.notes)); }

 private:
  /// The state that some `cond` must fetch from another device.
  std::vector<ValueId> flags() const {
    const Graph& graph = rewriter_.graph();
    std::vector<ValueId> found;
    std::unordered_set<ValueId> seen;
    for (const BlockId block : graph.live_blocks()) {
      const NodeId holder = graph.block(block).parent;
      const auto call = holder ? subgraph_call(graph, holder) : std::nullopt;
      if (!call || call->control != Control::Cond) continue;
      const Datum& predicate = graph.arguments(holder).front();
      if (!predicate.is_tensor()) continue;
      const Device device = predicate.type().device;
      if (device.is_cpu() || device.kind_name() == "meta") continue;
      const ValueId flag = memory_behind(predicate.id(), rewriter_);
      if (rewriter_.program().state_of(flag) != nullptr && seen.insert(flag).second)
        found.push_back(flag);
    }
    return found;
  }

  Rewriter& rewriter_;
  Report& report_;
  bool moves_persistent_;
  std::vector<std::string> notes_;
};

}  // namespace

PassInfo cond_predicate_pass() {
  return {"cond_predicate",
          "A stored flag that a `cond` tests moves from the GPU to the CPU.",
          make_pass<PredicatesOnCpu>,
          {{"persistent", "Whether a flag in the state dict moves too.", Datum::boolean(false)}}};
}

}  // namespace reknit::engine
