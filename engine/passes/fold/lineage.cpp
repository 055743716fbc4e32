#include "engine/passes/fold/lineage.h"

#include <algorithm>

#include "engine/types/strides.h"

namespace reknit::engine {

SparseTable<NodeId, Lineage> trace_lineages(const ConstantNodes& constants) {
  const Graph& graph = constants.graph();
  SparseTable<NodeId, Lineage> lineages;
  for (const ValueId input : constants.inputs()) {
    const State& state = *constants.program().state_of(constants.state_behind(input));
    const Category kind = category(graph.type(input).dtype);
    const bool is_weight = state.kind != State::Kind::Constant;
    lineages[graph.producer(input)] = {.float_weights = is_weight && kind >= Category::Floating,
                                       .integer_weights = is_weight && kind == Category::Integer,
                                       .channels_last = is_channels_last(graph.type(input))};
  }
  const auto names_channels_last = [](const Datum& argument) {
    return argument == Datum::of(MemoryFormat::ChannelsLast) ||
           argument == Datum::of(MemoryFormat::ChannelsLast3d);
  };
  for (const NodeId node : constants.candidates()) {
    Lineage own = {.channels_last =
                       std::ranges::any_of(graph.arguments(node), names_channels_last)};
    for (const Use& operand : graph.operands(node)) {
      const Lineage& source = lineages[graph.producer(operand.value().id())];
      own.float_weights |= source.float_weights;
      own.integer_weights |= source.integer_weights;
      own.channels_last |= source.channels_last;
    }
    lineages[node] = own;
  }
  return lineages;
}

bool is_channels_last(const Type& type) {
  return suggested_format(type).value_or(MemoryFormat::Contiguous) != MemoryFormat::Contiguous &&
         !proved(is_contiguous(type));
}

}  // namespace reknit::engine
