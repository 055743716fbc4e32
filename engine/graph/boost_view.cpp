#include "engine/graph/boost_view.h"

namespace reknit::engine {

UseId DataflowView::first_out_edge(const Graph& graph, Arguments results) {
  for (const Datum& result : results) {
    if (graph.is_used(result.id())) return *graph.uses(result.id()).begin();
  }
  return {};
}

UseId DataflowView::next_out_edge(const Graph& graph, UseId use) {
  if (const UseId next = graph.use(use).next) return next;
  const ValueId value = graph.use(use).value().id();
  return first_out_edge(graph,
                        graph.results(graph.producer(value)).subspan(graph.position(value) + 1));
}

UseId DataflowView::next_in_edge(const Graph& graph, UseId use) {
  const bool is_last = &graph.use(use) == &graph.operands(graph.user(use)).back();
  return is_last ? UseId() : UseId(use.index() + 1);
}

}  // namespace reknit::engine
