#pragma once

#include <cstdint>
#include <vector>

#include <boost/graph/adjacency_iterator.hpp>
#include <boost/graph/properties.hpp>

#include "engine/graph/boost_view.h"

namespace reknit::engine {

/// One block of the DataflowView, for VF2, which lists vertices and edges. It stores their dense
/// numbering, so placing or erasing a node of the block invalidates it.
class BlockView : public DataflowView {
  static NodeId next_node(const Graph& graph, NodeId node) { return graph.next(node); }
  static UseId next_edge(const Graph& graph, UseId use);
  static UseId first_edge(const Graph& graph, NodeId from);

 public:
  struct traversal_category : virtual boost::bidirectional_graph_tag,
                              virtual boost::adjacency_graph_tag,
                              virtual boost::vertex_list_graph_tag,
                              virtual boost::edge_list_graph_tag {};
  using vertex_iterator = Walk<NodeId, next_node>;
  using edge_iterator = Walk<UseId, next_edge>;
  using adjacency_iterator =
      boost::adjacency_iterator<BlockView, NodeId, out_edge_iterator, std::ptrdiff_t>;
  using vertices_size_type = std::size_t;
  using edges_size_type = std::size_t;

  /// The `vertex_index` property: a node's position in its block.
  struct IndexMap {
    using key_type = NodeId;
    using value_type = std::size_t;
    using reference = std::size_t;
    using category = boost::readable_property_map_tag;

    std::size_t operator[](NodeId node) const { return view->position(node); }
    friend std::size_t get(IndexMap map, NodeId node) { return map[node]; }

    const BlockView* view = nullptr;
  };

  explicit BlockView(const Graph& graph, BlockId block = Graph::kMain);

  std::size_t position(NodeId node) const { return positions_[node.index() - lowest_id_]; }

  friend IndexMap get(boost::vertex_index_t /*tag*/, const BlockView& view) { return {&view}; }
  friend std::size_t get(boost::vertex_index_t /*tag*/, const BlockView& view, NodeId node) {
    return view.position(node);
  }

  friend std::size_t num_vertices(const BlockView& view) { return view.vertex_count_; }
  friend Range<vertex_iterator> vertices(const BlockView& view) {
    return {{&view.graph(), view.first_}, {}};
  }

  friend std::size_t num_edges(const BlockView& view) { return view.edge_count_; }
  friend Range<edge_iterator> edges(const BlockView& view) {
    return {{&view.graph(), first_edge(view.graph(), view.first_)}, {}};
  }
  /// One of the edges from `producer` to `user`, if there are any.
  friend std::pair<UseId, bool> edge(NodeId producer, NodeId user, const BlockView& view) {
    const UseId use = view.find_edge(producer, user);
    return {use, static_cast<bool>(use)};
  }

  friend Range<adjacency_iterator> adjacent_vertices(NodeId node, const BlockView& view) {
    const auto [first, last] = out_edges(node, view);
    return {{first, &view}, {last, &view}};
  }

 private:
  UseId find_edge(NodeId from, NodeId to) const;

  NodeId first_;
  std::size_t vertex_count_ = 0;
  std::size_t edge_count_ = 0;
  std::uint32_t lowest_id_;
  std::vector<std::uint32_t> positions_;  // By id, from `lowest_id_`.
};

}  // namespace reknit::engine

template <>
struct boost::property_map<reknit::engine::BlockView, boost::vertex_index_t> {
  using type = reknit::engine::BlockView::IndexMap;
  using const_type = type;
};
