#include "engine/graph/program.h"

#include "engine/ops/infer/doubts.h"

namespace reknit::engine {

Arguments Program::spelled_arguments(NodeId call, Arena& arena) const {
  const auto spelling = spellings.find(call);
  if (spelling == spellings.end()) return graph.arguments(call);
  auto operand = graph.operands(call).begin();
  return map_leaves(spelling->second, arena, [&](const Datum& leaf) {
    return leaf.is_value() ? (operand++)->value() : leaf;
  });
}

Datum Program::own(const Datum& literal) {
  const auto copy = [&](const Datum& leaf) {
    if (leaf.is(Datum::Kind::String)) return Datum::string(text.copy(leaf.text()));
    return leaf.is(Datum::Kind::Opaque) ? Datum::opaque(text.copy(leaf.text())) : leaf;
  };
  return literal.is_list() ? Datum::list(map_leaves(literal.items(), text, copy)) : copy(literal);
}

const Type& Program::recorded_type(ValueId value) const {
  const Type& type = graph.type(value);
  const auto corrected = corrections.find(value);
  return corrected != corrections.end() && corrected->second.second == &type
             ? *corrected->second.first
             : as_recorded(type, types);
}

}  // namespace reknit::engine
