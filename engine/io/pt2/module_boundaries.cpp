#include "engine/io/pt2/module_boundaries.h"

#include <algorithm>
#include <vector>

#include "engine/io/pt2/json.h"

namespace reknit::engine::pt2 {
namespace {

/// The module calls that a node is in, outermost first. Each is `key,path,type`.
using ModuleStack = std::vector<std::string_view>;

ModuleStack module_stack(const Program& program, NodeId node, Arena& text) {
  const OriginId origin = program.graph.origin(node);
  if (!origin || program.origins[origin].metadata.empty()) return {};
  const JsonDocument metadata =
      JsonDocument::of_copy(program.origins[origin].metadata, program.path + ": metadata", text);
  const std::optional<Json> spelled = metadata.root().find("nn_module_stack");
  ModuleStack stack;
  for (std::string_view rest = spelled ? spelled->text() : ""; !rest.empty();) {
    stack.push_back(rest.substr(0, rest.find(';')));
    rest.remove_prefix(std::min(rest.size(), stack.back().size() + 1));
  }
  return stack;
}

std::string path_of_call(std::string_view call) {
  call.remove_prefix(call.find(',') + 1);
  return std::string(call.substr(0, call.find(',')));
}

}  // namespace

ModuleBoundaries module_boundaries(const Program& program) {
  const Graph& graph = program.graph;
  ModuleBoundaries boundaries;
  Arena text;
  IdVector<NodeId, ModuleStack> stacks;
  stacks.grow_to(graph.node_capacity());
  for (const NodeId node : graph.nodes(Graph::kMain)) {
    const ModuleStack& here = stacks[node] = module_stack(program, node, text);
    for (const Use& use : graph.operands(node)) {
      const ValueId value = use.value().id();
      const NodeId producer = graph.producer(value);
      if (!graph.is_call(producer)) continue;
      const auto cross = [&](std::string_view call) {
        boundaries[path_of_call(call)].emplace(graph.name(value), graph.origin(producer));
      };
      const ModuleStack& there = stacks[producer];
      const auto [entered, left] = std::ranges::mismatch(here, there);
      std::for_each(entered, here.end(), cross);
      std::for_each(left, there.end(), cross);
    }
  }
  return boundaries;
}

}  // namespace reknit::engine::pt2
