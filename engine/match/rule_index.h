#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/match/plan.h"

namespace reknit::engine {

/// Narrows the rules that could match at a node by its op, and by the ops that produce its
/// operands, so that rules which do not apply cost nearly nothing.
class RuleIndex {
 public:
  /// Positions among the indexed rules, in ascending order.
  using Rules = std::vector<std::uint32_t>;
  using Candidates = std::span<const std::uint32_t>;

  explicit RuleIndex(std::span<const CompiledRule> rules);

  /// The result may lie in `scratch`.
  Candidates find(const Graph& graph, NodeId node, Rules& scratch) const;

 private:
  /// The rules that need one argument to come from a certain op, by that op's id.
  struct Probe {
    std::size_t argument = 0;
    std::vector<Rules> by_producer;
  };

  struct Root {
    Rules unconditional;
    std::vector<Probe> probes;
  };

  void add(std::uint32_t rule, const dsl::Pattern& pattern, const dsl::Form& form);
  Root& root(const Op& op);

  std::vector<std::uint32_t> root_of_op_;  // By op id; 0 is the root without rules.
  std::vector<Root> roots_{1};
};

}  // namespace reknit::engine
