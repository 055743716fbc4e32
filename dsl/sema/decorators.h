#pragma once

#include <span>

#include "dsl/ir/rule.h"
#include "dsl/sema/scope.h"

namespace reknit::dsl {

/// Adds what is written above a rule, or for a whole file.
void decorate(std::span<const syntax::Decorator> written, const Scope& scope, Decorators& to);

}  // namespace reknit::dsl
