#pragma once

#include <memory>

#include "engine/definitions/definitions.h"
#include "engine/graph/program.h"
#include "engine/match/compiled_rule.h"
#include "engine/tools/check/choices.h"
#include "engine/tools/check/value_pool.h"

namespace reknit::engine::check {

/// A graph that a rule may match. Whether it does is for the matcher to say.
struct Candidate {
  std::unique_ptr<Program> program;  // Null if one of its calls was not valid.
  Recipe recipe;
  std::size_t calls = 0;        // The valid ones.
  const Op* untyped = nullptr;  // The op at which it ended for want of inference, if it did.
};

/// Runs a rule's pattern backwards: it builds the calls that the pattern describes, operands first,
/// and invents whatever the pattern leaves open.
class Generator {
 public:
  Generator(const Definitions& definitions, const CompiledRule& rule, const Bounds& bounds)
      : definitions_(definitions), rule_(rule), pool_(rule.rule(), bounds) {}

  /// Follows `recipe` as far as it goes; see `Choices`.
  Candidate generate(const Recipe& recipe, Random* random = nullptr) const;

 private:
  const Definitions& definitions_;
  const CompiledRule& rule_;
  ValuePool pool_;
};

/// A copy of a static program in which some sizes are symbols, and some integers are computed from
/// those. At the symbols' hints it does just what the original does. Null if no size was chosen.
std::unique_ptr<Program> with_dynamic_sizes(const Program& original, Choices& choices);

}  // namespace reknit::engine::check
