#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "dsl/sema/library.h"
#include "engine/pipeline/pipeline.h"
#include "engine/support/function_ref.h"
#include "reknit/tools.h"

// Whether a rule keeps the values of all the graphs that it matches. docs/proving.md tells how.

namespace reknit::engine::prove {

class Case;
class Solver;
class Walk;

/// Hears of each case once the gate has accepted it, with the slots of the rule.
using CaseObserver = FunctionRef<void(Case& accepted, Walk& walk, Solver& solver)>;

/// Proves the rules of one library, and each contract only once. Several threads may share it.
class Prover {
 public:
  /// `settings` are those that `library` was loaded with.
  Prover(const dsl::Library& library, dsl::Settings settings, ProofBounds bounds)
      : library_(library), settings_(std::move(settings)), bounds_(std::move(bounds)) {}

  /// By the solver alone. Throws Error if that cannot be run.
  Proof prove(const dsl::Rule& rule, const CaseObserver* observer = nullptr) const;

 private:
  struct Lemma {
    std::once_flag once;
    std::string obstacle;
    std::set<std::string> axioms;
  };

  /// With all that it rests on.
  const Lemma& lemma_of(const dsl::Entity& pattern) const;

  const dsl::Library& library_;
  dsl::Settings settings_;
  ProofBounds bounds_;
  mutable std::mutex mutex_;
  mutable std::map<const dsl::Entity*, Lemma> lemmas_;
};

/// Checks each rule and then proves it, on all cores.
std::vector<Proof> prove_rules(const Pipeline& pipeline, const std::vector<Stage::Rule>& rules,
                               const ProofBounds& bounds, const ProofListener& listener);

}  // namespace reknit::engine::prove
