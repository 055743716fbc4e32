// Boost's VF2 finding neg(neg(x)) in the peephole workload, without rewriting. Usage: vf2_peer
// NODES.

#include <ctime>
#include <iostream>
#include <string>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/vf2_sub_graph_iso.hpp>

#include "bench/workloads.h"
#include "tests/support/block_view.h"

namespace reknit::bench {
namespace {

bool time_vf2(std::size_t nodes) {
  const Workload workload = generate("peephole", nodes);
  const engine::Graph& graph = workload.program->graph;
  const engine::BlockView view(graph);
  boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS> pattern(2);
  add_edge(0, 1, pattern);

  std::size_t found = 0;
  const std::clock_t start = std::clock();
  boost::vf2_subgraph_mono(
      pattern, view, [&](const auto&, const auto&) { return ++found != 0; },
      vertex_order_by_mult(pattern),
      boost::vertices_equivalent(
          [&](std::size_t, engine::NodeId node) { return graph.op(node).base == "neg"; }));
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  std::cout << R"({"nodes": )" << graph.call_count() << R"(, "seconds": )" << seconds << "}\n";
  return found == nodes / 5;
}

}  // namespace
}  // namespace reknit::bench

int main(int argc, char** argv) {
  return argc == 2 && reknit::bench::time_vf2(std::stoul(argv[1])) ? 0 : 1;
}
