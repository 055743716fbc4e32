#include "engine/eval/recipe.h"

#include <algorithm>

#include "engine/graph/subgraphs.h"
#include "engine/graph/traversal.h"

namespace reknit::engine {

Datum Recipe::copy(ValueId constant) {
  const auto is_missing = [&](UseId use) {
    return !cloner_.has_copy(source_.use(use).value().id());
  };
  if (!cloner_.has_copy(constant)) {
    for (const NodeId node : Traversal(source_).upstream(source_.producer(constant), is_missing)) {
      if (!(source_.is_call(node) ? copy_call(node) : copy_input(source_.result(node).id())))
        return Datum::unbound();
    }
  }
  return cloner_.copies_of({&source_.value(constant), 1}).front();
}

std::optional<Contents> Recipe::compute(const Datum& value, Evaluator& evaluator) {
  region_.nodes = builder_.nodes();
  region_.wanted = {{value.id()}};
  return std::move(evaluator.evaluate(graph_, region_).values.front());
}

std::vector<double> Recipe::elements(Arguments tensors, Evaluator& evaluator) {
  if (!std::ranges::all_of(tensors, &Datum::is_tensor)) return {};
  region_.nodes = builder_.nodes();
  region_.wanted.clear();
  for (const Datum& tensor : tensors) region_.wanted.push_back({tensor.id()});
  std::vector<double> elements;
  for (const std::optional<Contents>& contents : evaluator.evaluate(graph_, region_).values) {
    if (!contents) return {};
    const auto& tensor = std::get<Tensor>(*contents);
    for (std::int64_t i = 0; i < tensor.numel(); ++i) elements.push_back(tensor.get(i).to_double());
  }
  return elements;
}

bool Recipe::copy_input(ValueId input) {
  // What a subgraph takes is passed to the call that holds it.
  ValueId outer = input;
  while (const NodeId holder = source_.block(source_.block_of(source_.producer(outer))).parent) {
    const std::optional<SubgraphCall> call = subgraph_call(source_, holder);
    const Datum operand = call ? call->operands[input_position(source_, outer)] : Datum();
    if (!operand.is_value() || source_.is_call(source_.producer(operand.id()))) return false;
    outer = operand.id();
  }
  const State* state = program_.state_of(outer);
  if (state == nullptr || !state->blob || state->stored == nullptr || !state->stored->is_static() ||
      !is_ordinary(state->stored->dtype)) {
    return false;
  }
  state_.push_back(outer);
  Datum copy = graph_.add_input(Graph::kMain, &source_.type(input));
  region_.given.push_back({copy.id(), Tensor(state->blob, *state->stored)});
  if (const DType wide = widened(state->stored->dtype); wide != state->stored->dtype)
    copy = builder_.call("aten._to_copy.default", {copy, Datum::of(wide)});
  if (copy.is_value()) cloner_.set_copy(input, values_.emplace_back(copy));
  return copy.is_value();
}

bool Recipe::copy_call(NodeId node) {
  const std::span<Datum> arguments = cloner_.copies_of(source_.arguments(node));
  for (Datum& argument : arguments) {
    if (argument.is(Datum::Kind::DType)) argument = Datum::of(widened(argument.as_dtype()));
  }
  std::vector<const Type*> types;
  if (width_ == Width::Own ||
      infer(source_.op(node), arguments, program_.types, types) != Inference::Known) {
    for (const Datum& result : source_.results(node)) {
      Type type = result.type();
      if (type.is_tensor()) type.dtype = widened(type.dtype);
      types.push_back(program_.types.intern(type));
    }
  }
  if (types.size() != source_.results(node).size()) return false;
  std::ranges::copy(graph_.results(cloner_.clone(node, arguments, types)),
                    std::back_inserter(values_));
  return true;
}

DType Recipe::widened(DType dtype) const {
  if (width_ == Width::Own) return dtype;
  if (category(dtype) == Category::Integer) return DType::Int64;
  return category(dtype) == Category::Floating ? DType::Float64 : dtype;
}

}  // namespace reknit::engine
