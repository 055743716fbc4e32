#include <algorithm>
#include <array>

#include "engine/ops/effects.h"
#include "engine/passes/pass.h"
#include "engine/support/flat_hash.h"
#include "engine/support/hash.h"

namespace reknit::engine {
namespace {

class CommonSubexpressions final : public Pass {
 public:
  explicit CommonSubexpressions(const PassContext& context)
      : rewriter_(context.rewriter), graph_(rewriter_.graph()) {}

  void run() override {
    firsts_.clear();
    latest_.clear();
    if (firsts_.bucket_count() == 0) firsts_.reserve(graph_.call_count());
    for (const BlockId block : graph_.live_blocks()) {
      for (NodeId node = graph_.block(block).first; node;)
        visit(std::exchange(node, graph_.next(node)));
    }
  }

 private:
  struct CallHash {
    std::size_t operator()(NodeId node) const {
      const std::uint64_t seed = mix(graph->op(node).id, graph->block_of(node).index());
      return mix(seed, Datum::list(graph->arguments(node)).hash());
    }

    const Graph* graph;
  };
  struct SameCall {
    bool operator()(NodeId a, NodeId b) const {
      return &graph->op(a) == &graph->op(b) && graph->block_of(a) == graph->block_of(b) &&
             std::ranges::equal(graph->arguments(a), graph->arguments(b));
    }

    const Graph* graph;
  };

  void visit(NodeId node) {
    if (!graph_.is_call(node) || !is_pure(graph_.op(node), graph_.arguments(node))) return;
    const auto [first, is_first] = firsts_.insert(node);
    if (is_first || merge(node, *first)) return;
    NodeId& latest = latest_[*first];
    if (!latest || !merge(node, latest)) latest = node;
  }

  bool merge(NodeId duplicate, NodeId original) {
    if (!graph_.is_live(original)) return false;
    rewriter_.begin({.cheaper = true});
    rewriter_.add_matched(std::array{duplicate, original});
    rewriter_.replace(Datum::list(graph_.results(duplicate)),
                      Datum::list(graph_.results(original)));
    return !rewriter_.commit("cse");
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  FlatSet<NodeId, CallHash, SameCall> firsts_{0, CallHash{&graph_}, SameCall{&graph_}};
  /// Where a write or an output keeps a duplicate apart from the first, it often merges with this.
  FlatMap<NodeId, NodeId> latest_;
};

}  // namespace

PassInfo cse_pass() {
  return {"cse", "Equal pure nodes merge.", make_pass<CommonSubexpressions>, {}};
}

}  // namespace reknit::engine
