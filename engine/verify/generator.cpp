#include "engine/verify/generator.h"

#include "engine/verify/construction.h"

namespace reknit::engine::checking {

Candidate Generator::generate(const Recipe& recipe, Random* random) const {
  auto program = std::make_unique<Program>();
  Choices choices(recipe, random);
  Construction construction(library_, *rule_.rule, palette_, *program, choices);
  bool built = false;
  try {
    built = construction.build(rule_.anchor);
  } catch (const SizeError&) {
    built = false;
  } catch (const WorkLimitExceeded&) {
    built = false;
  }
  const std::size_t calls = program->graph.call_count();
  return {built ? std::move(program) : nullptr, std::move(choices).finish(), calls,
          construction.untyped()};
}

}  // namespace reknit::engine::checking
