#include "engine/passes/fold/scope.h"

#include <algorithm>
#include <utility>

#include "engine/ops/effects.h"
#include "engine/support/sparse_table.h"

namespace reknit::engine {
namespace {

class ScopeSearch {
 public:
  explicit ScopeSearch(Rewriter& rewriter)
      : graph_(rewriter.graph()), constants_(rewriter.constants()) {}

  std::vector<NodeId> around(std::span<const NodeId> seeds) && {
    for (const NodeId seed : seeds) consider(seed);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
    for (std::size_t i = 0; i < nodes_.size(); ++i) spread(nodes_[i]);
    std::ranges::sort(nodes_, [&](NodeId a, NodeId b) {
      const bool is_one_block = graph_.block_of(a) == graph_.block_of(b);
      return is_one_block || depth_of(a) == depth_of(b) ? graph_.comes_first(a, b)
                                                        : depth_of(a) < depth_of(b);
    });
    return std::move(nodes_);
  }

 private:
  NodeId holder_of(NodeId node) const { return graph_.block(graph_.block_of(node)).parent; }

  std::size_t depth_of(NodeId node) const {
    std::size_t depth = 0;
    while ((node = holder_of(node))) ++depth;
    return depth;
  }

  bool is_constant(const Datum& value) const {
    return !value.is_value() || constants_.is_constant(value.id());
  }

  bool may_fold(NodeId node) const {
    const Op& op = graph_.op(node);
    const Arguments arguments = graph_.arguments(node);
    if (graph_.has_blocks(node))
      return op.control == Control::Cond && is_constant(arguments.front());
    const bool needs_only_types =
        op.is(Trait::ReadsNoData) && aliasing(op, arguments) == Aliasing::Fresh;
    return std::ranges::all_of(graph_.operands(node), [&](const Use& operand) {
      return (needs_only_types && operand.value().type().is_static()) ||
             is_constant(operand.value());
    });
  }

  void consider(NodeId node) {
    if (!is_found_.at(node) && graph_.is_live(node) && graph_.is_call(node) && may_fold(node))
      add(node);
  }

  void add(NodeId node) {
    if (!std::exchange(is_found_[node], true)) nodes_.push_back(node);
  }

  void spread(NodeId node) {
    if (const NodeId holder = holder_of(node)) add(holder);
    if (!graph_.is_call(node)) return;
    for (const Use& operand : graph_.operands(node)) {
      if (is_constant(operand.value())) add(graph_.producer(operand.value().id()));
    }
    if (graph_.has_blocks(node)) {
      for_each_leaf(graph_.arguments(node), [&](const Datum& leaf) {
        if (leaf.is(Datum::Kind::Block)) add(graph_.block(leaf.as_block()).last);
      });
      return;
    }
    for (const Datum& result : graph_.results(node)) {
      for (const UseId use : graph_.uses(result.id())) consider(graph_.user(use));
    }
  }

  const Graph& graph_;
  Constants& constants_;
  std::vector<NodeId> nodes_;
  SparseTable<NodeId, bool> is_found_;
};

}  // namespace

FoldScope whole_scope(const Graph& graph) {
  FoldScope scope{.is_whole = true};
  scope.nodes.reserve(graph.call_count() + graph.block(Graph::kMain).inputs.size() + 1);
  for (const BlockId block : graph.live_blocks())
    std::ranges::copy(graph.nodes(block), std::back_inserter(scope.nodes));
  return scope;
}

FoldScope scope_around(std::span<const NodeId> nodes, Rewriter& rewriter) {
  return {ScopeSearch(rewriter).around(nodes)};
}

}  // namespace reknit::engine
