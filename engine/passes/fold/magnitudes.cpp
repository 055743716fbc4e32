#include "engine/passes/fold/magnitudes.h"

#include <algorithm>
#include <unordered_map>

#include "engine/graph/subgraphs.h"
#include "engine/ops/inference.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {
namespace {

/// The calls that make a constant, in a graph of their own.
class Recipe {
 public:
  Recipe(Program& program, Width width)
      : program_(program), source_(program.graph), width_(width) {}

  /// None if a weight has no data, or a call has no type.
  Datum copy(ValueId constant) {
    for (std::vector<ValueId> path = {constant}; !path.empty();) {
      const ValueId value = path.back();
      const NodeId node = source_.producer(value);
      const std::size_t depth = path.size();
      for (const Use& operand : source_.operands(node)) {
        if (!copies_.contains(operand.value().id())) path.push_back(operand.value().id());
      }
      if (path.size() > depth) continue;
      path.pop_back();
      if (!copies_.contains(value) &&
          !(source_.is_call(node) ? copy_call(node) : copy_input(value)))
        return {};
    }
    return copies_.at(constant);
  }

  /// The other arguments have their defaults.
  Datum call(std::string_view name, const Datum& operand, std::size_t position = 0,
             Datum argument = {}) {
    const Op& op = builtin_op(name);
    std::vector<Datum> arguments;
    for (const Parameter& parameter : op.parameters)
      arguments.push_back(parameter.default_value.value_or(Datum()));
    arguments[position] = argument;
    arguments.front() = operand;
    const bool is_known = infer(op, arguments, program_.types, types_) == Inference::Known;
    return is_known ? graph_.result(append(op, arguments)) : Datum();
  }

  Evaluation evaluate(Arguments wanted, Evaluator& evaluator) {
    for (const Datum& value : wanted) region_.wanted.push_back({value.id()});
    return evaluator.evaluate(graph_, region_);
  }

 private:
  bool copy_input(ValueId input) {
    // What a subgraph takes is passed to the call that holds it.
    ValueId outer = input;
    while (const NodeId holder = source_.block(source_.block_of(source_.producer(outer))).parent) {
      const std::vector<ValueId>& inputs =
          source_.block(source_.block_of(source_.producer(outer))).inputs;
      const Datum operand = subgraph_call(source_, holder)
                                ->operands[static_cast<std::size_t>(
                                    std::ranges::find(inputs, outer) - inputs.begin())];
      if (!operand.is_value() || source_.is_call(source_.producer(operand.id()))) return false;
      outer = operand.id();
    }
    const State* state = program_.state_of(outer);
    if (state == nullptr || !state->blob || state->stored == nullptr ||
        !state->stored->is_static() || !is_ordinary(state->stored->dtype)) {
      return false;
    }
    Datum copy = graph_.add_input(Graph::kMain, &source_.type(input));
    region_.given.push_back({copy.id(), Tensor(state->blob, *state->stored)});
    if (is_widened(state->stored->dtype))
      copy = call("aten._to_copy.default", copy, 1, Datum::of(DType::Float64));
    return copies_.emplace(input, copy).first->second.is_value();
  }

  bool copy_call(NodeId node) {
    const Op& op = source_.op(node);
    const Arguments arguments = translated(Datum::list(source_.arguments(node))).items();
    const Arguments results = source_.results(node);
    if (width_ == Width::Own || infer(op, arguments, program_.types, types_) != Inference::Known) {
      types_.clear();
      for (const Datum& result : results) {
        Type type = result.type();
        if (type.is_tensor() && is_widened(type.dtype)) type.dtype = DType::Float64;
        types_.push_back(program_.types.intern(type));
      }
    }
    if (types_.size() != results.size()) return false;
    const Arguments made = graph_.results(append(op, arguments));
    for (std::size_t i = 0; i < made.size(); ++i) copies_.emplace(results[i].id(), made[i]);
    return true;
  }

  Datum translated(const Datum& argument) {
    if (argument.is_value()) return copies_.at(argument.id());
    if (argument.is(Datum::Kind::DType) && is_widened(argument.as_dtype()))
      return Datum::of(DType::Float64);
    if (!argument.is_list()) return argument;
    const std::span<Datum> items = lists_.copy(argument.items());
    for (Datum& item : items) item = translated(item);
    return Datum::list(items);
  }

  bool is_widened(DType dtype) const {
    return width_ == Width::Double && category(dtype) == Category::Floating;
  }

  NodeId append(const Op& op, Arguments arguments) {
    return region_.nodes.emplace_back(graph_.append(Graph::kMain, op, arguments, types_));
  }

  Program& program_;
  const Graph& source_;
  Width width_;
  Graph graph_;
  Region region_;
  std::unordered_map<ValueId, Datum> copies_;
  std::vector<const Type*> types_;
  Arena lists_;
};

}  // namespace

std::vector<double> magnitudes_of(Program& program, const Datum& constant, Width width,
                                  Evaluator& evaluator) {
  const Type& type = constant.type();
  if (!type.is_static() || type.numel() == 0) return {};
  Recipe recipe(program, width);
  Datum absolute = recipe.copy(constant.id());
  if (absolute.is_value()) absolute = recipe.call("aten.abs.default", absolute);
  if (!absolute.is_value()) return {};

  std::vector<Datum> maxima;
  for (std::size_t kept = 0; kept < 2 && type.rank() > 1; ++kept) {
    std::vector<Datum> others;
    for (std::size_t dim = 0; dim < type.rank(); ++dim) {
      if (dim != kept) others.push_back(Datum::integer(static_cast<std::int64_t>(dim)));
    }
    maxima.push_back(recipe.call("aten.amax.default", absolute, 1, Datum::list(others)));
  }
  if (maxima.empty()) maxima.push_back(absolute);
  if (!std::ranges::all_of(maxima, &Datum::is_value)) return {};

  std::vector<double> magnitudes;
  for (const std::optional<Contents>& contents : recipe.evaluate(maxima, evaluator).values) {
    if (!contents) return {};
    const auto& tensor = std::get<Tensor>(*contents);
    for (std::int64_t i = 0; i < tensor.numel(); ++i)
      magnitudes.push_back(tensor.get(i).to_double());
  }
  return magnitudes;
}

}  // namespace reknit::engine
