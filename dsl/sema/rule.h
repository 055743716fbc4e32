#pragma once

#include <optional>

#include "dsl/ir/pattern.h"
#include "dsl/ir/rule.h"
#include "dsl/sema/scope.h"

namespace reknit::dsl {

/// Checks a rule and lowers it. The result means nothing if an error was reported.
Rule check_rule(const syntax::Declaration& declaration, Scope& scope);

/// Turns a rule's `match` section into the structure of `pattern`, and declares the names it binds.
void check_match(const syntax::Section& match, Scope& scope, Pattern& pattern);

/// Turns a rule's `where` section into the conditions of `pattern`.
void check_where(const syntax::Section& where, Scope& scope, Pattern& pattern);

/// Checks a named pattern by itself, so that it is reported even if no rule uses it.
void check_named_pattern(const Entity& entity, Scope& scope);

/// Recognises a rewrite that ends in one of
///
///     y = cat([*before, ..., *after], dim)
///     [*parts[:i], ..., *parts[j:]] = split(x, [*sizes[:i], ..., *sizes[j:]], dim)
///
/// where all else is as the pattern has it. Each item of a join or a split stands for a region of
/// its own, so changes to different stretches that are each valid are valid together.
std::optional<Splice> find_splice(const Rule& rule, const Scope& scope);

}  // namespace reknit::dsl
