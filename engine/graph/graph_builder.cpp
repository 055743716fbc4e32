#include "engine/graph/graph_builder.h"

#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {

NodeId GraphBuilder::add(const Op& op, Arguments arguments, std::span<const Type* const> types,
                         OriginId origin) {
  return nodes_.emplace_back(block_ ? graph_.append(block_, op, arguments, types, origin)
                                    : graph_.stage(op, arguments, types));
}

Datum GraphBuilder::call(const Op& op, Arguments leading) {
  bool is_bound = true;
  for_each_leaf(leading, [&](const Datum& leaf) { is_bound &= leaf.is_bound(); });
  scratch_.clear();
  const Arguments arguments = with_defaults(op, leading, scratch_);
  if (!is_bound || infer(op, arguments, types_, inferred_, options_) != Inference::Known)
    return Datum::unbound();
  return outcome_of(graph_, add(op, arguments, inferred_));
}

Datum GraphBuilder::call(std::string_view name, std::initializer_list<Datum> leading) {
  return call(builtin_op(name), leading);
}

}  // namespace reknit::engine
