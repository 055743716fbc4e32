#include "engine/passes/fold/calculator.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "engine/ops/effects.h"

namespace reknit::engine {
namespace {

bool fits_in_contents(const Datum& value) {
  const Type& type = value.type();
  if (!type.is_tensor()) return type.kind != Type::Kind::Opaque;
  return is_ordinary(type.dtype) && type.layout == Layout::Strided &&
         type.device.kind_name() != "meta";
}

bool has_type(const Contents& contents, const Datum& value) {
  const Tensor* tensor = std::get_if<Tensor>(&contents);
  if (tensor == nullptr || !value.is_tensor()) return tensor == nullptr && !value.is_tensor();
  return tensor->dtype() == value.type().dtype &&
         std::ranges::equal(value.type().sizes, tensor->sizes(),
                            [](Size size, std::int64_t actual) {
                              return !size.is_static() || size.value() == actual;
                            });
}

}  // namespace

/// One request. The evaluator gets the calls in stretches, between those that only the fallback
/// covers.
class Calculator::Run {
 public:
  Run(Calculator& calculator, const ConstantNodes& constants,
      std::span<const Region::Wanted> wanted)
      : calculator_(calculator), constants_(constants), graph_(constants.graph()) {
    for (const auto& [value, strides] : wanted) {
      wanted_[value] = &strides;
      if (constants.state_behind(value)) undelivered_.push_back(value);
    }
  }

  Answer perform(std::span<const NodeId> nodes, LastBits& last_bits) && {
    for (const NodeId node : nodes) {
      for (const Use& operand : graph_.operands(node)) ++reads_left_[operand.value().id()];
    }
    std::vector<NodeId> stretch;
    for (const NodeId node : nodes) {
      if (calculator_.can_compute_itself(graph_, node) && !last_bits.are_decisive(node)) {
        stretch.push_back(node);
      } else {
        evaluate(std::exchange(stretch, {}));
        fall_back(node);
      }
    }
    evaluate(std::move(stretch));
    return std::move(answer_);
  }

 private:
  std::optional<Contents> contents_of(ValueId value) const {
    if (const ValueId input = constants_.state_behind(value)) {
      const State& state = *constants_.program().state_of(input);
      if (is_ordinary(state.stored->dtype)) return Tensor(state.blob, *state.stored);
    }
    const auto found = carried_.find(value);
    return found == carried_.end() ? std::nullopt : std::optional(found->second);
  }

  /// A copy cannot stand for memory that is written or observed. What needs such a value in a later
  /// stretch fails for now, and folds once the calls in between have.
  bool can_carry(ValueId value) const {
    return constants_.temporary_of(value) == nullptr && !constants_.is_observed(value);
  }

  void evaluate(std::vector<NodeId> nodes) {
    Region region{.nodes = std::move(nodes)};
    SparseTable<ValueId, bool> given;
    const auto give = [&](ValueId value) {
      if (std::exchange(given[value], true)) return;
      if (std::optional<Contents> contents = contents_of(value))
        region.given.push_back({value, std::move(*contents)});
      // The stretch writes to a copy of its own, which leaves a result of the fallback stale.
      if (constants_.temporary_of(value) != nullptr) carried_.erase(value);
    };
    for (const ValueId value : std::exchange(undelivered_, {})) {
      give(value);
      region.wanted.push_back({value, *wanted_.at(value)});
    }
    for (const NodeId node : region.nodes) {
      for (const Use& operand : graph_.operands(node)) {
        give(operand.value().id());
        if (--reads_left_[operand.value().id()] == 0) carried_.erase(operand.value().id());
      }
    }
    for (const NodeId node : region.nodes) {
      for (const Datum& result : graph_.results(node)) {
        if (const Extents* strides = wanted_.at(result.id())) {
          region.wanted.push_back({result.id(), *strides});
        } else if (reads_left_[result.id()] > 0 && can_carry(result.id())) {
          region.wanted.push_back({result.id()});
        }
      }
    }
    if (!region.nodes.empty() || !region.wanted.empty()) take(region);
  }

  void take(const Region& region) {
    Evaluation evaluation = calculator_.evaluator().evaluate(graph_, region);
    std::ranges::move(evaluation.failures, std::back_inserter(answer_.failures));
    for (std::size_t i = 0; i < region.wanted.size(); ++i) {
      const ValueId value = region.wanted[i].value;
      if (!evaluation.values[i]) continue;
      if (reads_left_[value] > 0 && can_carry(value))
        carried_.insert_or_assign(value, *evaluation.values[i]);
      if (wanted_.at(value) != nullptr) answer_.values[value] = std::move(evaluation.values[i]);
    }
  }

  /// A write to such a result would not reach the memory that it may share.
  bool may_view_temporary(NodeId node) const {
    return aliasing(graph_.op(node), graph_.arguments(node)) != Aliasing::Fresh &&
           std::ranges::any_of(graph_.results(node), [&](const Datum& result) {
             return constants_.temporary_of(result.id()) != nullptr;
           });
  }

  void fall_back(NodeId node) {
    std::vector<Contents> operands;
    for (const Use& operand : graph_.operands(node)) {
      const ValueId value = operand.value().id();
      if (std::optional<Contents> contents = contents_of(value))
        operands.push_back(std::move(*contents));
      if (--reads_left_[value] == 0) carried_.erase(value);
    }
    const Arguments results = graph_.results(node);
    const auto given = operands.size() == graph_.operands(node).size() && !may_view_temporary(node)
                           ? calculator_.fallback_->evaluate(graph_, node, operands)
                           : std::nullopt;
    if (!given || !std::ranges::equal(*given, results, has_type)) {
      answer_.failures.push_back({node, EvalFailure::Kind::Unsupported,
                                  "the fallback evaluator has no answer of the recorded type"});
      return;
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      carried_.insert_or_assign(results[i].id(), (*given)[i]);
      if (wanted_.at(results[i].id()) != nullptr) undelivered_.push_back(results[i].id());
    }
  }

  Calculator& calculator_;
  const ConstantNodes& constants_;
  const Graph& graph_;
  SparseTable<ValueId, const Extents*> wanted_;
  SparseTable<ValueId, int> reads_left_;
  std::unordered_map<ValueId, Contents> carried_;  // From one stretch to a later one.
  std::vector<ValueId> undelivered_;               // Wanted and known, but with any strides.
  Answer answer_;
};

Calculator::Calculator(const EvaluatorOptions& options, FallbackEvaluator* fallback)
    : options_(options), fallback_(fallback) {
  if (options.processor == Processor::Cuda) evaluator_.emplace(options);
}

Evaluator& Calculator::evaluator() {
  return evaluator_ ? *evaluator_ : evaluator_.emplace(options_);
}

bool Calculator::can_compute(const Graph& graph, NodeId node) const {
  return std::ranges::all_of(graph.results(node), fits_in_contents) &&
         (can_compute_itself(graph, node) || can_fall_back(graph, node));
}

bool Calculator::can_reproduce(const Graph& graph, NodeId node) const {
  const auto is_on_cpu = [](const Datum& value) { return value.type().device.is_cpu(); };
  return std::ranges::all_of(graph.results(node), is_on_cpu) && can_fall_back(graph, node);
}

/// The body of a custom op says what it means, but not how its kernel rounds.
bool Calculator::can_compute_itself(const Graph& graph, NodeId node) const {
  const Op& op = graph.op(node);
  const Arguments arguments = graph.arguments(node);
  return has_kernel(op, arguments) ||
         (!op.is(Trait::Declared) && can_evaluate(op, arguments, *options_.definitions) &&
          !can_fall_back(graph, node));
}

bool Calculator::can_fall_back(const Graph& graph, NodeId node) const {
  const Op& op = graph.op(node);
  return fallback_ != nullptr && is_pure(op, graph.arguments(node)) && !op.is(Trait::SeesStorage) &&
         std::ranges::all_of(graph.operands(node), fits_in_contents, &Use::value) &&
         fallback_->covers(graph, node);
}

Calculator::Answer Calculator::compute(const ConstantNodes& constants, LastBits& last_bits,
                                       std::span<const Region::Wanted> wanted,
                                       std::span<const NodeId> writes) {
  std::vector<NodeId> goals(writes.begin(), writes.end());
  for (const Region::Wanted& item : wanted) goals.push_back(constants.graph().producer(item.value));
  return Run(*this, constants, wanted).perform(constants.with_sources(goals), last_bits);
}

}  // namespace reknit::engine
