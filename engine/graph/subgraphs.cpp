#include "engine/graph/subgraphs.h"

#include <algorithm>

namespace reknit::engine {

std::optional<SubgraphCall> subgraph_call(const Graph& graph, NodeId node) {
  if (!graph.has_blocks(node) || graph.op(node).control == Control::None) return std::nullopt;
  SubgraphCall call{.control = graph.op(node).control};
  for_each_leaf(graph.arguments(node), [&](const Datum& leaf) {
    if (leaf.is(Datum::Kind::Block)) {
      call.blocks.push_back(leaf.as_block());
    } else if (!call.blocks.empty()) {
      call.operands.push_back(leaf);
    }
  });
  const auto takes_operands = [&](BlockId block) {
    return graph.block(block).inputs.size() == call.operands.size();
  };
  return std::ranges::all_of(call.blocks, takes_operands) ? std::optional(call) : std::nullopt;
}

std::size_t input_position(const Graph& graph, ValueId input) {
  const std::vector<ValueId>& inputs = graph.block(graph.block_of(graph.producer(input))).inputs;
  return static_cast<std::size_t>(std::ranges::find(inputs, input) - inputs.begin());
}

bool passes_through(const Graph& graph, NodeId holder, const SubgraphCall& call,
                    std::size_t position) {
  if (call.control != Control::Loop) return position < call.operands.size();
  const Datum& last = graph.arguments(holder).back();
  return last.is_list() && position < call.operands.size() &&
         position + last.items().size() >= call.operands.size();
}

bool is_autocast(const Graph& graph, BlockId block) {
  constexpr std::size_t kEnabled = 2;  // After the device and the dtype.
  for (NodeId call; (call = graph.block(block).parent); block = graph.block_of(call)) {
    if (graph.op(call).control != Control::Autocast) continue;
    const Arguments arguments = graph.arguments(call);
    if (arguments.size() <= kEnabled || arguments[kEnabled] != Datum::boolean(false)) return true;
  }
  return false;
}

}  // namespace reknit::engine
