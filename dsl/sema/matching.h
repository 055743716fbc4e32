#pragma once

#include "dsl/ir/pattern.h"
#include "dsl/sema/scope.h"

namespace reknit::dsl {

/// Turns a rule's `match` section into the structure of `pattern`, and declares the names it binds.
void check_match(const syntax::Section& match, Scope& scope, Pattern& pattern);

/// Turns a rule's `where` section into the conditions of `pattern`.
void check_where(const syntax::Section& where, Scope& scope, Pattern& pattern);

/// Checks a named pattern by itself, so that it is reported even if no rule uses it.
void check_named_pattern(const Entity& entity, Scope& scope);

}  // namespace reknit::dsl
