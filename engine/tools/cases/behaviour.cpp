#include "engine/tools/cases/behaviour.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/graph/subgraphs.h"
#include "engine/io/text/text.h"
#include "engine/ops/effects.h"
#include "engine/tools/cases/execution.h"
#include "engine/types/strides.h"

namespace reknit::engine::cases {
namespace {

double tolerance_of(DType dtype) {
  if (dtype == DType::Float16 || dtype == DType::BFloat16) return 5e-2;
  return dtype == DType::Float32 ? 1e-4 : 1e-10;
}

bool agree(const Datum& a, const Datum& b, double tolerance) {
  if (a == b) return true;
  if (!a.is(Datum::Kind::Float) || !b.is(Datum::Kind::Float)) return false;
  const double x = a.as_float();
  const double y = b.as_float();
  return (std::isnan(x) && std::isnan(y)) || std::abs(x - y) < tolerance * (1 + std::abs(x));
}

/// Empty if they agree.
std::string disagreement(const Contents& before, const Contents& after, Leeway leeway) {
  const bool rounding = leeway.rounding;
  const auto* a = std::get_if<Tensor>(&before);
  const auto* b = std::get_if<Tensor>(&after);
  if (a == nullptr && b == nullptr) {
    const bool same = agree(std::get<Datum>(before), std::get<Datum>(after), rounding ? 1e-4 : 0);
    return same ? "" : "has another value";
  }
  if (a == nullptr || b == nullptr || a->dtype() != b->dtype() || a->sizes() != b->sizes()) {
    return "has another type";
  }
  for (std::int64_t i = 0; i < a->numel(); ++i) {
    if (agree(a->get(i), b->get(i),
              rounding ? std::max(tolerance_of(a->dtype()), leeway.tolerance) : 0))
      continue;
    return fmt::format("has {} at position {}, and had {}", to_string(b->get(i)), i,
                       to_string(a->get(i)));
  }
  return {};
}

void compare_values(const Observation& before, const Observation& after, Leeway leeway,
                    Comparison& comparison) {
  if (before.raises.empty() != after.raises.empty()) {
    // An unused op that raises may go, but none may come.
    if (before.raises.empty()) comparison.differences.push_back("it raises: " + after.raises);
    comparison.obstacle = "the graph raises: " + before.raises;
    return;
  }
  for (const auto& [name, value] : before.values) {
    const auto other = after.values.find(name);
    if (other == after.values.end()) continue;  // State that nothing reads any more.
    if (!value || !other->second) {
      const std::string& cause = value ? after.obstacle : before.obstacle;
      comparison.obstacle = cause.empty() ? name + " cannot be held" : cause;
    } else if (const auto how = disagreement(*value, *other->second, leeway); !how.empty()) {
      comparison.differences.push_back(fmt::format("{} {}", name, how));
    }
  }
}

ValueId owner_of(const Graph& graph, ValueId value);

/// The operand whose memory every subgraph of a call hands back as a result, if there is one.
ValueId operand_behind(const Graph& graph, ValueId result) {
  const auto call = subgraph_call(graph, graph.producer(result));
  if (!call || call->control == Control::Loop) return {};
  for (std::size_t i = 0; i < call->operands.size(); ++i) {
    const auto hands_back = [&](BlockId block) {
      const Datum& output = graph.outputs(block)[graph.position(result)];
      return output.is_tensor() && owner_of(graph, output.id()) == graph.block(block).inputs[i];
    };
    if (std::ranges::all_of(call->blocks, hands_back)) return call->operands[i].id();
  }
  return {};
}

/// The value that certainly holds an output's memory.
ValueId owner_of(const Graph& graph, ValueId value) {
  for (;;) {
    const NodeId node = graph.producer(value);
    if (!graph.is_call(node)) return value;
    if (const ValueId operand = operand_behind(graph, value)) return owner_of(graph, operand);
    if (aliasing(graph.op(node), graph.arguments(node)) != Aliasing::View) return value;
    value = graph.arguments(node).front().id();
  }
}

/// Whether an output shares memory with an input, state or an earlier output.
bool is_shared(const Graph& graph, std::size_t position) {
  const Arguments outputs = graph.outputs(Graph::kMain);
  const ValueId owner = owner_of(graph, outputs[position].id());
  return !graph.is_call(graph.producer(owner)) ||
         std::ranges::any_of(outputs.first(position), [&](const Datum& earlier) {
           return earlier.is_tensor() && owner_of(graph, earlier.id()) == owner;
         });
}

/// Without the strides that are never stepped along. Each program has symbols of its own, so sizes
/// are compared as text.
std::string steps_of(const Type& type) {
  std::string steps;
  for (std::size_t dim = 0; dim < type.rank() && type.numel() != 0; ++dim) {
    if (type.sizes[dim] == 1) continue;
    steps += to_string(assuming_elements(type.strides[dim], type.sizes)) + ' ';
  }
  return steps;
}

void compare_outputs(const Graph& before, const Program& result, Leeway leeway,
                     Comparison& comparison) {
  const Graph& after = result.graph;
  const Arguments old_outputs = before.outputs(Graph::kMain);
  const Arguments new_outputs = after.outputs(Graph::kMain);
  if (old_outputs.size() != new_outputs.size()) {
    comparison.differences.emplace_back("the number of outputs changed");
    return;
  }
  for (std::size_t i = 0; i < old_outputs.size(); ++i) {
    if (!old_outputs[i].is_tensor() || !new_outputs[i].is_tensor()) continue;
    Type a = old_outputs[i].type();
    // An update follows the state that it is for.
    if (const ValueId mutated = result.signature.outputs[i].mutated)
      a.device = after.type(mutated).device;
    const Type& b = new_outputs[i].type();
    if (describe(a) != describe(b) || (!leeway.strides && steps_of(a) != steps_of(b))) {
      comparison.differences.push_back(
          fmt::format("output {} is {}, and was {}", i, print_type(b), print_type(a)));
    }
    if (is_shared(after, i) && !is_shared(before, i)) {
      comparison.differences.push_back(fmt::format("output {} newly shares its memory", i));
    }
  }
}

}  // namespace

Comparison compare_behaviour(const Program& before, const Program& after,
                             const Definitions& definitions, Leeway leeway) {
  Comparison comparison;
  compare_outputs(before.graph, after, leeway, comparison);
  for (int round = 0; round < kRounds && comparison.differences.empty(); ++round) {
    compare_values(execute(before, definitions, round), execute(after, definitions, round), leeway,
                   comparison);
  }
  return comparison;
}

}  // namespace reknit::engine::cases
