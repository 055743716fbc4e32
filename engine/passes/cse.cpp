#include <algorithm>
#include <array>
#include <bit>

#include "engine/ops/effects.h"
#include "engine/passes/pass.h"
#include "engine/support/hash.h"

namespace reknit::engine {
namespace {

class CommonSubexpressions final : public Pass {
 public:
  explicit CommonSubexpressions(const PassContext& context)
      : rewriter_(context.rewriter), graph_(rewriter_.graph()) {}

  void run() override {
    table_.assign(std::bit_ceil((2 * graph_.call_count()) + 1), {});
    for (const BlockId block : graph_.live_blocks()) {
      for (NodeId node = graph_.block(block).first; node;)
        visit(std::exchange(node, graph_.next(node)));
    }
  }

 private:
  /// The latest node that makes one call, and the first. Where a write or an output keeps a
  /// duplicate apart from one of them, it often still merges with the other.
  struct Entry {
    std::uint32_t hash = 0;
    NodeId first;
    NodeId latest;
  };

  bool same_call(NodeId a, NodeId b) const {
    return &graph_.op(a) == &graph_.op(b) && graph_.block_of(a) == graph_.block_of(b) &&
           std::ranges::equal(graph_.arguments(a), graph_.arguments(b));
  }

  Entry& entry_for(NodeId node) {
    const Arguments arguments = graph_.arguments(node);
    const std::uint64_t seed = mix(graph_.op(node).id, graph_.block_of(node).index());
    const auto hash = static_cast<std::uint32_t>(mix(seed, Datum::list(arguments).hash()));
    for (std::size_t at = hash;; ++at) {
      Entry& entry = table_[at & (table_.size() - 1)];
      if (!entry.first) return entry = {hash, node, node};
      if (entry.hash == hash && same_call(entry.first, node)) return entry;
    }
  }

  void visit(NodeId node) {
    if (!graph_.is_call(node) || !is_pure(graph_.op(node), graph_.arguments(node))) return;
    Entry& entry = entry_for(node);
    if (entry.first == node || merge(node, entry.first)) return;
    if (entry.latest == entry.first || !merge(node, entry.latest)) entry.latest = node;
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
  std::vector<Entry> table_;  // Open addressing.
};

}  // namespace

PassInfo cse_pass() {
  return {"cse", "Equal pure nodes merge.", make_pass<CommonSubexpressions>, {}};
}

}  // namespace reknit::engine
