#pragma once

#include "dsl/ir/rule.h"
#include "dsl/sema/scope.h"

namespace reknit::dsl {

/// Checks a rule and lowers it. The result means nothing if an error was reported.
Rule check_rule(const syntax::Declaration& declaration, Scope& scope);

/// Turns on what the decorators name.
void decorate(std::span<const syntax::Name> decorators, const Scope& scope, Rule& rule);

}  // namespace reknit::dsl
