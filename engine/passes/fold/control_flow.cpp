#include "engine/passes/fold/control_flow.h"

#include <algorithm>
#include <array>

#include "engine/graph/subgraphs.h"
#include "engine/symbolic/symbols.h"

namespace reknit::engine {
namespace {

Truth truth_of(const Contents& contents) {
  const Tensor* tensor = std::get_if<Tensor>(&contents);
  if (tensor != nullptr && tensor->numel() != 1) return Truth::Unknown;
  const Datum number = tensor != nullptr ? tensor->get(0) : std::get<Datum>(contents);
  return number.is_number() ? truth(number.to_double() != 0) : Truth::Unknown;
}

/// What a predicate is without being computed.
Truth evident_truth(const Datum& predicate) {
  if (!predicate.is_value()) return truth_of(predicate);
  const Type& type = predicate.type();
  // The range of a symbol that comes from data rests on asserts, which may be in the branches.
  return type.kind == Type::Kind::Bool && !depends_on_data(type.scalar) ? holds(type.scalar)
                                                                        : Truth::Unknown;
}

bool has_calls(const Graph& graph, BlockId block) {
  const NodeId last = graph.previous(graph.block(block).last);
  return last && graph.is_call(last);
}

/// Gives the users of a region's results the constant operands that it only hands back, and flags
/// those results.
std::vector<bool> forward_results(NodeId node, const SubgraphCall& call,
                                  const ConstantNodes& constants, StructuralEdit& edits,
                                  bool& changed) {
  const Graph& graph = constants.graph();
  const Arguments results = graph.results(node);
  std::vector<bool> forwarded(results.size());
  if (call.control == Control::Cond) return forwarded;
  const BlockId block = call.blocks.front();
  std::unordered_map<ValueId, Datum> operands;
  for (std::size_t i = 0; i < call.operands.size(); ++i)
    operands[graph.block(block).inputs[i]] = call.operands[i];
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Datum& output = graph.outputs(block)[i];
    if (!output.is_value() || !constants.state_behind(output.id()) ||
        constants.is_exposed(output.id()))
      continue;
    const bool is_used = graph.is_used(results[i].id());
    forwarded[i] =
        !is_used || edits.substitute(std::array{Replacement{results[i], operands.at(output.id())}},
                                     Relation::SameTensor);
    changed |= is_used && forwarded[i];
  }
  return forwarded;
}

/// Flags the constant operands that no subgraph reads, after merging those that are passed twice.
std::vector<bool> idle_operands(const SubgraphCall& call, const std::vector<bool>& dropped_results,
                                const ConstantNodes& constants, StructuralEdit& edits) {
  const Graph& graph = constants.graph();
  std::vector<bool> idle(call.operands.size());
  std::unordered_map<ValueId, std::size_t> first_positions;
  for (std::size_t i = 0; i < idle.size(); ++i) {
    if (!call.operands[i].is_value() || !constants.state_behind(call.operands[i].id())) continue;
    const std::size_t first = first_positions.try_emplace(call.operands[i].id(), i).first->second;
    for (const BlockId block : call.blocks) {
      const std::vector<ValueId>& inputs = graph.block(block).inputs;
      if (first == i) continue;
      edits.substitute(std::array{Replacement{graph.value(inputs[i]), graph.value(inputs[first])}});
    }
    idle[i] = true;
  }
  for (const BlockId block : call.blocks) {
    const auto counts = [&](UseId use) {
      const NodeId user = graph.user(use);
      return graph.is_call(user) || !dropped_results[static_cast<std::size_t>(
                                        graph.use(use).argument - graph.outputs(block).data())];
    };
    for (std::size_t i = 0; i < idle.size(); ++i) {
      if (idle[i]) idle[i] = std::ranges::none_of(graph.uses(graph.block(block).inputs[i]), counts);
    }
  }
  return idle;
}

}  // namespace

std::vector<Branch> decided_branches(const ConstantNodes& constants, Calculator& calculator,
                                     LastBits& last_bits) {
  const Graph& graph = constants.graph();
  std::vector<std::pair<NodeId, SubgraphCall>> conds;
  std::vector<Region::Wanted> wanted;
  for (const NodeId node : constants.entered_calls()) {
    SubgraphCall call = *subgraph_call(graph, node);
    if (call.control != Control::Cond || call.blocks.size() != 2) continue;
    conds.emplace_back(node, std::move(call));
    // One that is written is decided once it has been stored.
    const Datum& predicate = graph.arguments(node).front();
    if (predicate.is_value() && constants.contains(predicate.id()) &&
        constants.temporary_of(predicate.id()) == nullptr)
      wanted.push_back({predicate.id()});
  }
  const Calculator::Answer answer =
      wanted.empty() ? Calculator::Answer() : calculator.compute(constants, last_bits, wanted);

  std::vector<Branch> branches;
  for (const auto& [node, call] : conds) {
    const Datum& predicate = graph.arguments(node).front();
    const std::optional<Contents> computed =
        predicate.is_value() ? answer.values.at(predicate.id()) : std::nullopt;
    const Truth value = computed ? truth_of(*computed) : evident_truth(predicate);
    if (value != Truth::Unknown) branches.push_back({node, call.blocks[proved(value) ? 0 : 1]});
  }
  return branches;
}

bool trim_call(NodeId call, const ConstantNodes& constants, StructuralEdit& edits) {
  const Graph& graph = constants.graph();
  const SubgraphCall parts = *subgraph_call(graph, call);
  bool changed = false;
  std::vector<bool> results = forward_results(call, parts, constants, edits, changed);
  if (parts.control != Control::Cond && graph.use_count(call) == 0 &&
      !has_calls(graph, parts.blocks.front())) {
    edits.erase(call);
    return true;
  }
  // A region that has effects must still return something.
  if (!results.empty() && std::ranges::count(results, false) == 0) results.front() = false;
  const std::vector<bool> operands = idle_operands(parts, results, constants, edits);
  if (std::ranges::count(operands, true) + std::ranges::count(results, true) == 0) return changed;
  edits.narrow_call(call, operands, results);
  return true;
}

}  // namespace reknit::engine
