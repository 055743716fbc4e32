#pragma once

#include <optional>
#include <string>

#include "engine/tools/check/search.h"
#include "engine/tools/prove/evaluator.h"
#include "engine/tools/prove/solver.h"

namespace reknit::engine::prove {

/// The matched part of a case.
struct Subgraph {
  std::vector<const SymCall*> calls;  // Operands first.
  std::vector<const SymTensor*> inputs;
  std::vector<std::pair<const SymTensor*, std::string>> names;

  /// `slots` are those of the rule.
  Subgraph(const dsl::Rule& rule, Arguments slots, std::vector<const SymCall*> matched);
  /// What the rule calls it, or else `t0`, `t1` and so on.
  std::string name_of(const SymTensor& tensor);
};

/// The case on one line, such as `x: [n0, 2*n1]; y = relu(x)`.
std::string describe(Subgraph subgraph, const Case& owner);

/// Makes a small model of `formulas` a graph, and runs the rule on it. The solver may have found
/// nothing but a gap in what it was told, so only a difference that the kernels compute counts.
std::optional<check::Counterexample> refute(Subgraph subgraph, Case& owner, TermList formulas,
                                            Solver& solver, check::Trial& trial);

}  // namespace reknit::engine::prove
