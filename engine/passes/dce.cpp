#include "engine/passes/pass.h"

namespace reknit::engine {
namespace {

class DeadCodeElimination final : public Pass {
 public:
  explicit DeadCodeElimination(const PassContext& context) : rewriter_(context.rewriter) {}

  /// An edit erases the nodes that it orphans, so there is nothing to follow. Erasing a node takes
  /// only earlier ones with it.
  void run() override {
    const Graph& graph = rewriter_.graph();
    if (Tally* tally = rewriter_.tally()) tally->attempts += graph.call_count();
    for (const BlockId block : graph.live_blocks()) {
      for (NodeId node = graph.block(block).first; node;) {
        rewriter_.erase_if_dead(std::exchange(node, graph.next(node)), "dce");
      }
    }
  }

 private:
  Rewriter& rewriter_;
};

}  // namespace

PassInfo dce_pass() {
  return {"dce", "Pure nodes that nothing reads go.", make_pass<DeadCodeElimination>, {}, false,
          true};
}

}  // namespace reknit::engine
