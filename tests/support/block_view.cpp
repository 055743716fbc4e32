#include "tests/support/block_view.h"

#include <algorithm>

#include <boost/graph/graph_concepts.hpp>

namespace reknit::engine {

BOOST_CONCEPT_ASSERT((boost::VertexListGraphConcept<BlockView>));
BOOST_CONCEPT_ASSERT((boost::EdgeListGraphConcept<BlockView>));
BOOST_CONCEPT_ASSERT((boost::BidirectionalGraphConcept<BlockView>));
BOOST_CONCEPT_ASSERT((boost::AdjacencyGraphConcept<BlockView>));
BOOST_CONCEPT_ASSERT((boost::AdjacencyMatrixConcept<BlockView>));
BOOST_CONCEPT_ASSERT(
    (boost::ReadablePropertyGraphConcept<BlockView, NodeId, boost::vertex_index_t>));

BlockView::BlockView(const Graph& graph, BlockId block)
    : DataflowView(graph), first_(graph.block(block).first), lowest_id_(first_.index()) {
  std::uint32_t highest_id = 0;
  for (const NodeId node : graph.nodes(block)) {
    lowest_id_ = std::min(lowest_id_, node.index());
    highest_id = std::max(highest_id, node.index());
  }
  positions_.resize(highest_id - lowest_id_ + 1);
  for (const NodeId node : graph.nodes(block)) {
    positions_[node.index() - lowest_id_] = static_cast<std::uint32_t>(vertex_count_++);
    edge_count_ += graph.operands(node).size();
  }
}

UseId BlockView::first_edge(const Graph& graph, NodeId from) {
  while (from && graph.operands(from).empty()) from = graph.next(from);
  return from ? graph.operand(from, 0) : UseId();
}

UseId BlockView::next_edge(const Graph& graph, UseId use) {
  const UseId next = next_in_edge(graph, use);
  return next ? next : first_edge(graph, graph.next(graph.user(use)));
}

UseId BlockView::find_edge(NodeId from, NodeId to) const {
  const auto [first, last] = in_edges(to, *this);
  const auto found =
      std::find_if(first, last, [&](UseId use) { return source(use, *this) == from; });
  return found == last ? UseId() : *found;
}

}  // namespace reknit::engine
