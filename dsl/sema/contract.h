#pragma once

#include <vector>

#include "dsl/ir/rule.h"
#include "dsl/sema/scope.h"

namespace reknit::dsl {

/// Whether a named pattern ends with a `means` section.
bool has_contract(const Entity& pattern);

/// Checks that section. Its calls give the slot after the parameters, which are the first.
std::vector<Constraint> check_contract(const Entity& pattern, Scope& scope);

/// What a named pattern `means`: one nest of calls that gives the same tensor as any alternative.
/// A proof shows that once, and then has one spelling to go through in place of thousands.
class Contract {
 public:
  /// The pattern has been loaded without an error.
  explicit Contract(const Entity& pattern);

  /// The alternatives, as a rule without a rewrite.
  const Rule& spellings() const { return spellings_; }
  const std::vector<Constraint>& meaning() const { return meaning_; }
  Slot subject() const { return subject_; }

 private:
  engine::Arena constants_;
  Rule spellings_;
  std::vector<Constraint> meaning_;
  Slot subject_;
};

}  // namespace reknit::dsl
