#pragma once

#include <cstddef>
#include <utility>

#include <boost/graph/graph_traits.hpp>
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

}  // namespace reknit::engine
