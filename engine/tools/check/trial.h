#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/definitions/definitions.h"
#include "engine/rewrite/rule_runner.h"
#include "engine/tools/check/comparison.h"

namespace reknit::engine::check {

/// What became of a rule on one graph. Of several matches, the latest kind counts.
struct Outcome {
  enum class Kind : std::uint8_t { Unmatched, Declined, Unevaluated, Agreed, Differed };

  Kind kind = Kind::Unmatched;
  double distance = 0;  // From a match: about the number of conditions that remain.
  const dsl::Constraint* unmet = nullptr;  // The first of those.

  std::string reason;  // Why it was declined, or not evaluated.
  bool other_type = false;
  const Op* without_kernel = nullptr;

  bool settled = false;  // For all values.
  bool is_empty = true;  // What was compared had no elements.
  std::vector<const Op*> old_ops;
  std::vector<const Op*> new_ops;

  std::optional<Difference> difference;
  std::string old_name;                  // Of the value that differs.
  std::vector<std::string> replacement;  // As graph text.
};

/// Applies a rule wherever it matches, with no gate but for types and asserts, and compares the
/// values before and after. The graph stays as it is.
class Trial {
 public:
  Trial(const Definitions& definitions, const CompiledRule& rule)
      : definitions_(definitions), rule_(rule), comparer_(rule.rule(), definitions) {}

  /// The program's inputs must be tensors with known sizes or hints. Their data follows from
  /// `seed`.
  Outcome run(Program& program, std::uint64_t seed, std::size_t extra_rounds = 0);
  /// The same, with this data first.
  Outcome run_on(Program& program, Inputs inputs);

  const Definitions& definitions() const { return definitions_; }

 private:
  const Definitions& definitions_;
  const CompiledRule& rule_;
  Comparer comparer_;
};

}  // namespace reknit::engine::check
