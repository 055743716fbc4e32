#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <boost/graph/adjacency_iterator.hpp>
#include <boost/graph/graph_traits.hpp>
#include <boost/graph/properties.hpp>
#include <boost/iterator/iterator_facade.hpp>

#include "engine/graph/graph.h"

namespace reknit::engine {

/// A graph as a Boost.Graph: a bidirectional multigraph whose vertices are the nodes, inputs and
/// output nodes included, and whose edges are the uses, from producer to user. It stores nothing,
/// so it follows every edit.
class DataflowView {
 protected:
  // Each of these gives "none" at the end.
  static UseId next_use(const Graph& graph, UseId use) { return graph.use(use).next; }
  static UseId next_out_edge(const Graph& graph, UseId use);
  static UseId next_in_edge(const Graph& graph, UseId use);
  static UseId first_out_edge(const Graph& graph, Arguments results);

  template <class Key, Key (*Next)(const Graph&, Key)>
  class Walk
      : public boost::iterator_facade<Walk<Key, Next>, Key, boost::forward_traversal_tag, Key> {
   public:
    Walk() = default;
    Walk(const Graph* graph, Key at) : graph_(graph), at_(at) {}

   private:
    friend class boost::iterator_core_access;
    Key dereference() const { return at_; }
    bool equal(const Walk& other) const { return at_ == other.at_; }
    void increment() { at_ = Next(*graph_, at_); }

    const Graph* graph_ = nullptr;
    Key at_;
  };

  template <class Iterator>
  using Range = std::pair<Iterator, Iterator>;

 public:
  // What `boost::graph_traits` reads.
  using vertex_descriptor = NodeId;
  using edge_descriptor = UseId;
  using directed_category = boost::bidirectional_tag;
  using edge_parallel_category = boost::allow_parallel_edge_tag;
  using traversal_category = boost::bidirectional_graph_tag;
  using out_edge_iterator = Walk<UseId, next_out_edge>;
  using in_edge_iterator = Walk<UseId, next_in_edge>;
  using degree_size_type = std::size_t;
  static NodeId null_vertex() { return {}; }

  explicit DataflowView(const Graph& graph) : graph_(&graph) {}

  const Graph& graph() const { return *graph_; }

  friend NodeId source(UseId use, const DataflowView& view) {
    return view.graph().producer(view.graph().use(use).value().id());
  }
  friend NodeId target(UseId use, const DataflowView& view) { return view.graph().user(use); }

  // A value stands for the edges that carry it: they share their source.
  friend NodeId source(ValueId value, const DataflowView& view) {
    return view.graph().producer(value);
  }
  friend Range<Walk<UseId, next_use>> out_edges(ValueId value, const DataflowView& view) {
    return {{view.graph_, *view.graph().uses(value).begin()}, {}};
  }

  friend std::size_t out_degree(NodeId node, const DataflowView& view) {
    return view.graph().use_count(node);
  }
  friend Range<out_edge_iterator> out_edges(NodeId node, const DataflowView& view) {
    return {{view.graph_, first_out_edge(view.graph(), view.graph().results(node))}, {}};
  }

  friend std::size_t in_degree(NodeId node, const DataflowView& view) {
    return view.graph().operands(node).size();
  }
  /// In the order of the operands.
  friend Range<in_edge_iterator> in_edges(NodeId node, const DataflowView& view) {
    return {{view.graph_, in_degree(node, view) == 0 ? UseId() : view.graph().operand(node, 0)},
            {}};
  }
  friend std::size_t degree(NodeId node, const DataflowView& view) {
    return in_degree(node, view) + out_degree(node, view);
  }

 private:
  const Graph* graph_;
};

/// One block of that, for the algorithms that list vertices and edges. It stores their dense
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
