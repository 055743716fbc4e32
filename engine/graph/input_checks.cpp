#include <algorithm>
#include <vector>

#include "engine/graph/audit.h"
#include "engine/graph/subgraphs.h"

namespace reknit::engine {
namespace {

/// `x.type_as(w)` and `x.to(w)`, for which export adds no check.
bool takes_dtype_of_other(const Op& op, Arguments arguments) {
  return op.is(Trait::Converts) && arguments[1].is_tensor();
}

/// `x * 1.0` and `x / 1`, which make floats of integers.
bool only_promotes(const Op& op, Arguments arguments) {
  return arguments.size() > 1 &&
         (op.arithmetic == Arithmetic::Multiply
              ? arguments[1] == Datum::real(1)
              : op.arithmetic == Arithmetic::Divide && arguments[1].is_number() &&
                    arguments[1].to_double() == 1);
}

class InputChecks {
 public:
  explicit InputChecks(Program& program)
      : program_(program), graph_(program.graph), unchecked_(graph_.value_capacity()) {}

  /// `is_unchecked` is asked of the position of each input.
  template <class Predicate>
  void scan(BlockId block, const Predicate& is_unchecked) {
    const std::vector<ValueId>& inputs = graph_.block(block).inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) unchecked_[inputs[i].index()] = is_unchecked(i);
    scan_calls(block);
  }

 private:
  bool is_unchecked(const Datum& value) const {
    return value.is_tensor() && unchecked_[value.id().index()];
  }

  void scan_calls(BlockId block) {
    for (const NodeId node : graph_.nodes(block)) {
      const auto reads_unchecked = [&](const Use& use) { return is_unchecked(use.value()); };
      if (!graph_.is_call(node)) continue;
      const Arguments arguments = graph_.arguments(node);
      if (takes_dtype_of_other(graph_.op(node), arguments))
        program_.pins.emplace(node, Pin::Converts);
      if (std::ranges::none_of(graph_.operands(node), reads_unchecked)) continue;
      if (only_promotes(graph_.op(node), arguments)) program_.pins.emplace(node, Pin::Converts);
      const bool names_dtype = std::ranges::count(arguments, Datum::Kind::DType, &Datum::kind) != 0;
      if (graph_.op(node).is(Trait::Assertion) && graph_.op(node).is(Trait::ReadsNoData)) {
        program_.pins.emplace(node, Pin::InputCheck);
        if (names_dtype) unchecked_[arguments.front().id().index()] = false;
      }
      if (const std::optional<SubgraphCall> call = subgraph_call(graph_, node)) {
        for (const BlockId inner : call->blocks)
          scan(inner, [&](std::size_t i) { return is_unchecked(call->operands[i]); });
      }
      for (const Datum& result : graph_.results(node)) {
        unchecked_[result.id().index()] =
            graph_.has_blocks(node) || (!names_dtype && follows_unchecked(node, result));
      }
    }
  }

  /// Only elementwise ops and joins promote. Any other op takes its dtype from its first operand,
  /// and raises if a weight has another.
  bool follows_unchecked(NodeId node, const Datum& result) const {
    if (!result.is_tensor()) return false;
    const Op& op = graph_.op(node);
    const std::span<const Use> operands = graph_.operands(node);
    const DType dtype = result.type().dtype;
    if (op.is(Trait::Pointwise) || op.is(Trait::Join)) {
      return dtype != DType::Bool || operands.front().value().type().dtype == DType::Bool;
    }
    return op.is(Trait::Opaque) || (is_unchecked(operands.front().value()) &&
                                    std::ranges::none_of(operands, [&](const Use& operand) {
                                      const Datum& other = operand.value();
                                      return other.is_tensor() && !is_unchecked(other) &&
                                             other.type().dtype == dtype &&
                                             !op.is(Trait::Mutating) && !op.is(Trait::ReadsNoData);
                                    }));
  }

  Program& program_;
  const Graph& graph_;
  std::vector<bool> unchecked_;  // By value: its dtype is that of an input which nothing checks.
};

}  // namespace

void pin_input_checks(Program& program) {
  const std::vector<ValueId>& inputs = program.graph.block(Graph::kMain).inputs;
  InputChecks(program).scan(Graph::kMain,
                            [&](std::size_t i) { return program.state_of(inputs[i]) == nullptr; });
}

}  // namespace reknit::engine
