#include "engine/tools/cases/behaviour.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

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

bool is_nan(const Datum& number) {
  return number.is(Datum::Kind::Float) && std::isnan(number.as_float());
}

/// Compares the values of two programs, over several rounds.
class ValueComparer {
 public:
  ValueComparer(Leeway leeway, Comparison& comparison) : leeway_(leeway), comparison_(comparison) {}

  void add(Round round, const Observation& before, const Observation& after) {
    round_ = round;
    if (!before.raises.empty()) raises_ = before.raises;
    if (before.raises.empty() != after.raises.empty()) {
      // An unused op that raises may go, but none may come.
      if (before.raises.empty()) comparison_.differences.push_back("it raises: " + after.raises);
      return;
    }
    has_run_ |= before.raises.empty();
    for (const auto& [name, value] : before.values) {
      const auto other = after.values.find(name);
      if (other == after.values.end()) continue;  // State that nothing reads any more.
      if (value && other->second) {
        compare(name, *value, *other->second);
      } else if (before.raises.empty() && round <= Round::Least) {
        const std::string& cause = value ? after.obstacle : before.obstacle;
        comparison_.obstacle = cause.empty() ? name + " cannot be held" : cause;
      }
    }
  }

  /// What the rounds so far have left open. Empty if nothing.
  std::string gap() const {
    if (!has_run_) return "the graph raises: " + raises_;
    for (const auto& [name, has_number] : has_numbers_) {
      if (!has_number) return name + " is all NaN";
    }
    return {};
  }

 private:
  /// `allowance` is beside the share of `a` that rounding may change.
  bool agree(const Datum& a, const Datum& b, double tolerance, double allowance) const {
    if (a == b || (is_nan(a) && is_nan(b))) return true;
    if (!a.is(Datum::Kind::Float) || !b.is(Datum::Kind::Float) || !leeway_.rounding) return false;
    const double distance = std::abs(a.as_float() - b.as_float());
    // One order of operations may overflow where another does not.
    if (round_ == Round::Wide && !std::isfinite(distance)) return true;
    return distance < (tolerance * (1 + std::abs(a.as_float()))) + allowance;
  }

  /// Large operands magnify roundings, so among those only a gross error counts.
  double allowance_for(const Tensor& tensor, double tolerance) const {
    constexpr double kGross = 1e-2;
    double largest = 0;
    for (std::int64_t i = 0; round_ == Round::Wide && leeway_.rounding && i < tensor.numel(); ++i) {
      const Datum element = tensor.get(i);
      if (element.is(Datum::Kind::Float) && std::isfinite(element.as_float()))
        largest = std::max(largest, std::abs(element.as_float()));
    }
    return largest * std::max(kGross, tolerance);
  }

  void compare(const std::string& name, const Contents& before, const Contents& after) {
    const auto differs = [&](const std::string& how) {
      comparison_.differences.push_back(fmt::format("{} {}", name, how));
    };
    const auto* a = std::get_if<Tensor>(&before);
    const auto* b = std::get_if<Tensor>(&after);
    if (a == nullptr && b == nullptr) {
      if (!agree(std::get<Datum>(before), std::get<Datum>(after), tolerance_of(DType::Float32), 0))
        differs("has another value");
      return;
    }
    if (a == nullptr || b == nullptr || a->dtype() != b->dtype() || a->sizes() != b->sizes())
      return differs("has another type");
    const double tolerance = std::max(tolerance_of(a->dtype()), leeway_.tolerance);
    const double allowance = allowance_for(*a, tolerance);
    bool& has_number = has_numbers_[name];
    has_number |= a->numel() == 0;
    for (std::int64_t i = 0; i < a->numel(); ++i) {
      has_number |= !is_nan(a->get(i));
      if (agree(a->get(i), b->get(i), tolerance, allowance)) continue;
      return differs(fmt::format("has {} at position {}, and had {}", to_string(b->get(i)), i,
                                 to_string(a->get(i))));
    }
  }

  Leeway leeway_;
  Comparison& comparison_;
  Round round_ = Round::Ordinary;
  bool has_run_ = false;
  std::string raises_;
  std::map<std::string, bool> has_numbers_;
};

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
  ValueComparer comparer(leeway, comparison);
  using enum Round;
  for (const Round round : {Ordinary, Least, Wide, Positive, Zeros}) {
    if (!comparison.differences.empty() || (round == Zeros && comparer.gap().empty())) break;
    comparer.add(round, execute(before, definitions, round), execute(after, definitions, round));
  }
  if (comparison.obstacle.empty() && comparison.differences.empty())
    comparison.obstacle = comparer.gap();
  return comparison;
}

}  // namespace reknit::engine::cases
