#include "engine/graph/traversal.h"

#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>
#include <boost/graph/reverse_graph.hpp>

#include "engine/graph/boost_view.h"

namespace reknit::engine {
namespace {

static_assert(boost::white_color == 0, "a node is white until it has an entry");

struct SparseColors {
  using key_type = NodeId;
  using value_type = boost::default_color_type;
  using reference = value_type;
  using category = boost::read_write_property_map_tag;

  friend value_type get(SparseColors map, NodeId node) {
    return static_cast<value_type>(map.colors->at(node));
  }
  friend void put(SparseColors map, NodeId node, value_type color) { (*map.colors)[node] = color; }

  Traversal::Colors* colors;
};

struct FollowedEdges {
  bool operator()(UseId use) const { return (*follows)(use); }

  const Traversal::Follows* follows = nullptr;
};

struct PostOrder : boost::default_dfs_visitor {
  void finish_vertex(NodeId node, const auto& /*view*/) const { nodes->push_back(node); }

  std::vector<NodeId>* nodes;
};

std::vector<NodeId> post_order(const auto& view, std::span<const NodeId> roots,
                               SparseColors colors) {
  std::vector<NodeId> nodes;
  for (const NodeId root : roots) {
    if (get(colors, root) == boost::white_color)
      boost::depth_first_visit(view, root, PostOrder{{}, &nodes}, colors);
  }
  return nodes;
}

}  // namespace

std::vector<NodeId> Traversal::upstream(std::span<const NodeId> roots, Follows follows) {
  const DataflowView view(graph_);
  const boost::filtered_graph followed(view, FollowedEdges{&follows});
  return post_order(boost::make_reverse_graph(followed), roots, {&colors_});
}

std::vector<NodeId> Traversal::downstream(NodeId root, Follows follows) {
  const DataflowView view(graph_);
  return post_order(boost::filtered_graph(view, FollowedEdges{&follows}), {&root, 1}, {&colors_});
}

}  // namespace reknit::engine
