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

  /// After the first sweep, only the merges that were declined are left to look at.
  void run() override {
    needs_precision_ = true;
    latest_.clear();
    std::vector<NodeId> kept_apart = std::exchange(kept_apart_, {});
    std::ranges::sort(kept_apart, [&](NodeId a, NodeId b) { return graph_.comes_first(a, b); });
    std::for_each(kept_apart.begin(), std::ranges::unique(kept_apart).begin(),
                  [&](NodeId node) { visit(node); });
    if (std::exchange(has_swept_, true)) return;
    firsts_.reserve(graph_.call_count());
    for (const BlockId block : graph_.live_blocks()) {
      for (NodeId node = graph_.block(block).first; node;)
        visit(std::exchange(node, graph_.next(node)));
    }
  }

  void revisit(std::span<const NodeId> nodes) override {
    needs_precision_ = false;
    for (const NodeId node : nodes) visit(node);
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
    if (!graph_.is_live(node) || !graph_.is_call(node) ||
        !is_pure(graph_.op(node), graph_.arguments(node)))
      return;
    if (Tally* tally = rewriter_.tally()) ++tally->attempts;
    const auto [entry, is_first] = firsts_.insert(node);
    NodeId first = *entry;
    if (is_first || first == node) return;
    if (!graph_.is_live(first) || graph_.precedes(node, first)) {
      firsts_.erase(entry);
      firsts_.insert(node);
      if (!graph_.is_live(first)) return;
      std::swap(first, node);
    }
    if (merge(node, first)) return;
    NodeId& latest = latest_[first];
    const bool is_option =
        latest && graph_.precedes(latest, node) && SameCall{&graph_}(latest, node);
    if (is_option && merge(node, latest)) return;
    latest = node;
    kept_apart_.push_back(node);
  }

  bool merge(NodeId duplicate, NodeId original) {
    if (!graph_.is_live(original)) return false;
    if (std::exchange(needs_precision_, false)) rewriter_.refresh();
    rewriter_.begin({.cheaper = true});
    rewriter_.add_matched(std::array{duplicate, original});
    rewriter_.replace(Datum::list(graph_.results(duplicate)),
                      Datum::list(graph_.results(original)));
    return !rewriter_.commit("cse");
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  /// A call whose operands change is entered again. Its old entry, with the old hash, matches
  /// nothing.
  FlatSet<NodeId, CallHash, SameCall> firsts_{0, CallHash{&graph_}, SameCall{&graph_}};
  /// Where a write or an output keeps a duplicate apart from the first, it often merges with this.
  FlatMap<NodeId, NodeId> latest_;
  std::vector<NodeId> kept_apart_;
  bool has_swept_ = false;
  bool needs_precision_ = false;
};

}  // namespace

PassInfo cse_pass() {
  return {"cse", "Equal pure nodes merge.", make_pass<CommonSubexpressions>, {}, true};
}

}  // namespace reknit::engine
