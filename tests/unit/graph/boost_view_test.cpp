#include <functional>
#include <set>

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>
#include <boost/graph/topological_sort.hpp>
#include <boost/graph/vf2_sub_graph_iso.hpp>
#include <doctest/doctest.h>

#include "tests/support/block_view.h"
#include "tests/unit/graph/sketch.h"

namespace reknit::engine {
namespace {

/// Has parallel edges, an unused result between used ones, and gaps among its ids.
struct Diamond : Sketch {
  Datum x = input();
  Datum w = input();
  Datum erased = relu(x);
  NodeId parts = mystery(x, 3);
  Datum left = relu(graph.results(parts)[0]);
  Datum square = mul(graph.results(parts)[2], graph.results(parts)[2]);
  Datum scale = relu(w);
  Datum product = mul(left, scale);

  Diamond() {
    graph.erase(node(erased));
    finish({product, square});
  }

  NodeId output() const { return graph.block(Graph::kMain).last; }
};

template <class View>
std::set<NodeId> reachable(const View& view, NodeId start) {
  std::set<NodeId> found;
  std::vector<boost::default_color_type> colors(num_vertices(view));
  const auto color =
      boost::make_iterator_property_map(colors.begin(), get(boost::vertex_index, view));
  boost::queue<NodeId> queue;
  boost::breadth_first_search(view, start, queue, boost::default_bfs_visitor(), color);
  for (const NodeId vertex : boost::make_iterator_range(vertices(view))) {
    if (color[vertex] == boost::black_color) found.insert(vertex);
  }
  return found;
}

TEST_CASE_FIXTURE(Diamond, "the three ways to list edges agree") {
  const BlockView view(graph);
  std::multiset<UseId> outgoing;
  std::multiset<UseId> incoming;
  for (const NodeId vertex : boost::make_iterator_range(vertices(view))) {
    outgoing.insert(out_edges(vertex, view).first, out_edges(vertex, view).second);
    incoming.insert(in_edges(vertex, view).first, in_edges(vertex, view).second);
  }
  CHECK(num_vertices(view) == 8);
  CHECK(num_edges(view) == 9);
  CHECK(outgoing.size() == 9);
  CHECK(outgoing == incoming);
  CHECK(outgoing == std::multiset<UseId>(edges(view).first, edges(view).second));

  const auto [first, last] = adjacent_vertices(parts, view);
  CHECK(std::vector<NodeId>(first, last) == std::vector{node(left), node(square), node(square)});
  CHECK(edge(parts, node(square), view).second);
  CHECK_FALSE(edge(node(square), parts, view).second);
}

TEST_CASE_FIXTURE(Diamond, "topological_sort runs on the view") {
  const BlockView view(graph);
  std::vector<NodeId> reversed;
  boost::topological_sort(view, std::back_inserter(reversed));
  CHECK(reversed.size() == num_vertices(view));
  for (const UseId use : boost::make_iterator_range(edges(view))) {
    CHECK(std::ranges::find(reversed, target(use, view)) <
          std::ranges::find(reversed, source(use, view)));
  }
}

TEST_CASE_FIXTURE(Diamond, "breadth_first_search runs on the view and on a filtered_graph of it") {
  const BlockView view(graph);
  CHECK(reachable(view, node(w)) == std::set{node(w), node(scale), node(product), output()});

  const std::function<bool(NodeId)> is_kept = [&](NodeId vertex) {
    return vertex != node(product);
  };
  const boost::filtered_graph filtered(view, boost::keep_all(), is_kept);
  CHECK(reachable(filtered, node(w)) == std::set{node(w), node(scale)});
}

TEST_CASE_FIXTURE(Diamond, "vf2_subgraph_mono finds one block in another") {
  // A relu and what it reads; the pattern's output node has no edge and pairs with the graph's.
  const BlockId block = graph.add_block("pattern");
  const NodeId root = node(relu(input(block), block));
  const BlockView pattern(graph, block);
  const BlockView view(graph);

  std::set<NodeId> roots;
  const auto record = [&](auto to_view, auto /*to_pattern*/) {
    roots.insert(get(to_view, root));
    return true;
  };
  const auto fits = [&](NodeId wanted, NodeId found) {
    return &graph.op(wanted) == &input_op() || &graph.op(wanted) == &graph.op(found);
  };
  boost::vf2_subgraph_mono(pattern, view, record, boost::vertex_order_by_mult(pattern),
                           boost::vertices_equivalent(fits));
  CHECK(roots == std::set{node(left), node(scale)});
}

}  // namespace
}  // namespace reknit::engine
