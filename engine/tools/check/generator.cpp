#include "engine/tools/check/generator.h"

#include "engine/tools/check/construction.h"

namespace reknit::engine::check {

Candidate Generator::generate(const Recipe& recipe, Random* random) const {
  auto program = std::make_unique<Program>();
  Choices choices(recipe, random);
  Construction construction(definitions_, rule_.rule(), pool_, *program, choices);
  bool built = false;
  std::unique_ptr<Program> dynamic;
  try {
    built = construction.build(rule_.code().anchor);
    const Choices::Topic topic(choices, Choices::Subject{&rule_});
    if (built && choices.pick(3, 1) == 2) dynamic = with_dynamic_sizes(*program, choices);
  } catch (const SizeError&) {
    built = false;
  } catch (const WorkLimitExceeded&) {
    built = false;
  }
  const std::size_t calls = program->graph.call_count();
  std::unique_ptr<Program>& chosen = dynamic ? dynamic : program;
  return {built ? std::move(chosen) : nullptr, std::move(choices).finish(), calls,
          construction.untyped()};
}

}  // namespace reknit::engine::check
