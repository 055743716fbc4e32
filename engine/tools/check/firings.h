#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/definitions/definitions.h"
#include "engine/graph/program.h"
#include "engine/interpret/interpreter.h"
#include "engine/rewrite/rule_book.h"

// What rules do to a graph when the gate has its say.

namespace reknit::engine::check {

/// Whether the rule fires somewhere, which leaves the graph as it is. If it does not, `why_not` is
/// given the likeliest reason.
bool would_fire(const CompiledRule& rule, Program& program, const Definitions& definitions,
                std::string* why_not = nullptr);

/// Puts a copy before each output, so that the gate need not keep their memory and layout.
void copy_outputs(Program& program);

/// The same with a flip of no dimension, which is a copy that rules leave alone.
void hide_outputs(Program& program);

struct Firings {
  std::vector<const dsl::Rule*> rules;  // In the order in which they fired.
  bool ended = true;
};

/// Runs rules to their fixed point, or for far longer than that takes on a small graph.
Firings run_rules(const RuleBook& book, Program& program, const Definitions& definitions);

/// Which part of the expression that has just failed has no value, and why.
std::string blame_failure(const Interpreter& interpreter);

}  // namespace reknit::engine::check
