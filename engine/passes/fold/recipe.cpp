#include "engine/passes/fold/recipe.h"

#include <algorithm>

#include "engine/graph/subgraphs.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {

Datum Recipe::copy(ValueId constant) {
  for (std::vector<ValueId> path = {constant}; !path.empty();) {
    const ValueId value = path.back();
    const NodeId node = source_.producer(value);
    const std::size_t depth = path.size();
    for (const Use& operand : source_.operands(node)) {
      if (!copies_.contains(operand.value().id())) path.push_back(operand.value().id());
    }
    if (path.size() > depth) continue;
    path.pop_back();
    if (!copies_.contains(value) && !(source_.is_call(node) ? copy_call(node) : copy_input(value)))
      return {};
  }
  return copies_.at(constant);
}

Datum Recipe::call(const Op& op, Arguments arguments) {
  const bool is_known =
      !arguments.front().is_none() &&
      infer(op, arguments, program_.types, types_, {.guesses_strides = true}) == Inference::Known;
  return is_known ? append(op, arguments).front() : Datum();
}

Datum Recipe::call(std::string_view name, const Datum& first, const Datum& second) {
  const Op& op = builtin_op(name);
  std::vector<Datum> arguments = {first};
  if (second.is_bound()) arguments.push_back(second);
  while (arguments.size() < op.parameters.size())
    arguments.push_back(op.parameters[arguments.size()].default_value.value_or(Datum()));
  return call(op, arguments);
}

std::vector<double> Recipe::elements(Arguments tensors, Evaluator& evaluator) {
  if (!std::ranges::all_of(tensors, &Datum::is_tensor)) return {};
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
  Datum copy = graph_.add_input(Graph::kMain, &source_.type(input));
  region_.given.push_back({copy.id(), Tensor(state->blob, *state->stored)});
  if (const DType wide = widened(state->stored->dtype); wide != state->stored->dtype)
    copy = call("aten._to_copy.default", copy, Datum::of(wide));
  if (copy.is_value()) note_copy(input, copy);
  return copy.is_value();
}

bool Recipe::copy_call(NodeId node) {
  const Op& op = source_.op(node);
  const Arguments arguments = translated(Datum::list(source_.arguments(node))).items();
  const Arguments results = source_.results(node);
  if (width_ == Width::Own || infer(op, arguments, program_.types, types_) != Inference::Known) {
    types_.clear();
    for (const Datum& result : results) {
      Type type = result.type();
      if (type.is_tensor()) type.dtype = widened(type.dtype);
      types_.push_back(program_.types.intern(type));
    }
  }
  if (types_.size() != results.size()) return false;
  const Arguments made = append(op, arguments);
  for (std::size_t i = 0; i < made.size(); ++i) note_copy(results[i].id(), made[i]);
  return true;
}

void Recipe::note_copy(ValueId value, const Datum& copy) {
  copies_.emplace(value, copy);
  values_.push_back(copy);
}

Datum Recipe::translated(const Datum& argument) {
  if (argument.is_value()) return copies_.at(argument.id());
  if (argument.is(Datum::Kind::DType)) return Datum::of(widened(argument.as_dtype()));
  if (!argument.is_list()) return argument;
  const std::span<Datum> items = lists_.copy(argument.items());
  for (Datum& item : items) item = translated(item);
  return Datum::list(items);
}

DType Recipe::widened(DType dtype) const {
  if (width_ == Width::Own) return dtype;
  if (category(dtype) == Category::Integer) return DType::Int64;
  return category(dtype) == Category::Floating ? DType::Float64 : dtype;
}

Arguments Recipe::append(const Op& op, Arguments arguments) {
  return graph_.results(
      region_.nodes.emplace_back(graph_.append(Graph::kMain, op, arguments, types_)));
}

}  // namespace reknit::engine
