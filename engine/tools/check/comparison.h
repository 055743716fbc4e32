#pragma once

#include <optional>
#include <vector>

#include "dsl/ir/rule.h"
#include "engine/tools/check/data.h"

namespace reknit::engine::check {

/// One side of a rule: some values, and the calls that compute them from the inputs.
struct Side {
  struct StandIn {
    ValueId input;
    ValueId value;  // Which is given the input's data in its place.
  };

  std::vector<NodeId> nodes;
  std::vector<ValueId> values;
  std::vector<StandIn> stand_ins;
};

/// Inputs on which the two sides of a rule part.
struct Difference {
  Inputs inputs;
  std::optional<EvalFailure> raised;  // By the new side alone. Otherwise the rest holds.
  std::size_t value = 0;              // Its position in the sides.
  std::int64_t element = 0;
  std::optional<Tensor> before;
  std::optional<Tensor> after;
  bool is_rounding = false;  // Whether `@approx` would allow it.
};

struct Comparison {
  bool evaluated = false;  // On some inputs at least.
  bool settled = false;    // It only moves data, and so holds for all values.
  std::optional<EvalFailure> obstacle;
  std::optional<Difference> difference;
};

/// Evaluates both sides on one set of inputs after another, and compares their values.
class Comparer {
 public:
  Comparer(const dsl::Rule& rule, const Definitions& definitions);

  /// Data for the first round of each comparison, unless it is empty.
  void offer(Inputs inputs) { offered_ = std::move(inputs); }
  /// `extra_rounds` follow the usual ones. What is only on the new side must merely not raise.
  Comparison compare(const Program& program, const Side& before, const Side& after, Random random,
                     std::size_t extra_rounds);

 private:
  struct Results {
    std::vector<Tensor> values;
    std::optional<EvalFailure> failure;
  };

  Inputs admissible(const Program& program, Inputs inputs) const;
  bool stays_finite(const Graph& graph, Side side, const Inputs& inputs);
  Results evaluate(const Graph& graph, const Side& side, const Inputs& inputs);
  std::optional<Difference> find_difference(const Graph& graph, const Side& before, Inputs inputs,
                                            const Results& old_results, const Results& new_results);
  std::vector<double> sensitivity(const Graph& graph, const Side& side, const Inputs& inputs,
                                  std::size_t value, const Tensor& usual);

  dsl::Decorators decorators_;
  bool keeps_state_;  // The rule has read its data.
  const Definitions& definitions_;
  Evaluator evaluator_;
  Inputs offered_;
};

/// The calls that `values` and `nodes` depend on, with those nodes, in the order in which they run.
std::vector<NodeId> calls_behind(const Graph& graph, Arguments values,
                                 std::span<const NodeId> nodes = {});

/// The side that computes `values`, and runs `effects` too.
Side side_of(const Graph& graph, Arguments values, std::span<const NodeId> effects);

}  // namespace reknit::engine::check
