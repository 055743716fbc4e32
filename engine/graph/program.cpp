#include "engine/graph/program.h"

#include "engine/ops/infer/doubts.h"

namespace reknit::engine {
namespace {

/// Takes the values from the front of `operands`.
Datum with_operands(const Datum& argument, std::span<const Use>& operands, Arena& arena) {
  if (argument.is_value()) return std::exchange(operands, operands.subspan(1)).front().value();
  if (!argument.is_list()) return argument;
  const std::span<Datum> items = arena.copy(argument.items());
  for (Datum& item : items) item = with_operands(item, operands, arena);
  return Datum::list(items);
}

}  // namespace

Arguments Program::spelled_arguments(NodeId call, Arena& arena) const {
  const auto spelling = spellings.find(call);
  if (spelling == spellings.end()) return graph.arguments(call);
  std::span<const Use> operands = graph.operands(call);
  return with_operands(Datum::list(spelling->second), operands, arena).items();
}

const Type& Program::recorded_type(ValueId value) const {
  const Type& type = graph.type(value);
  const auto corrected = corrections.find(value);
  return corrected != corrections.end() && corrected->second.second == &type
             ? *corrected->second.first
             : as_recorded(type, types);
}

}  // namespace reknit::engine
