#pragma once

#include <optional>
#include <string>

#include "engine/tools/prove/prove.h"
#include "engine/tools/prove/refutation.h"
#include "engine/tools/prove/walk.h"

namespace reknit::engine::prove {

/// What going through the cases of a rule or a contract has shown.
struct Findings {
  std::size_t cases = 0;
  bool has_instance = false;  // With an element, by a model.
  std::string obstacle;       // Why it is not proved, as a clause; empty if no case is open.
  std::optional<check::Counterexample> counterexample;
  std::set<std::string> axioms;
  std::vector<const dsl::Entity*> contracts;  // The patterns whose contracts it rests on.
};

/// In each case: if the original runs, the guards hold and the gate accepts the new calls and their
/// types, then every element is the same.
Findings prove_rule(const dsl::Rule& rule, const dsl::Library& library, const ProofBounds& bounds,
                    const CaseObserver* observer = nullptr);

/// In each case of each alternative, the calls of the contract are valid and give the same tensor.
Findings prove_contract(const dsl::Entity& pattern, const dsl::Library& library,
                        const ProofBounds& bounds);

}  // namespace reknit::engine::prove
