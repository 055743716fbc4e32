#pragma once

#include <string>
#include <vector>

#include "dsl/source/source.h"

namespace reknit::mutation {

/// A rule file with one thing spoiled.
struct Mutant {
  std::string name;  // Says what was changed, and outlives edits elsewhere in the file.
  std::string text;
  dsl::Span span;  // Of the rule, `def` or `pattern` that was changed, in `text`.
};

/// Drops each guard, shifts each bound, and swaps each pair of neighbouring operands or dimensions.
std::vector<Mutant> mutants_of(const dsl::SourcePtr& source);

}  // namespace reknit::mutation
