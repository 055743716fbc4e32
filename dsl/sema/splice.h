#pragma once

#include <optional>

#include "dsl/ir/rule.h"
#include "dsl/sema/scope.h"

namespace reknit::dsl {

/// Recognises a rewrite that ends in one of
///
///     y = cat([*before, ..., *after], dim)
///     [*parts[:i], ..., *parts[j:]] = split(x, [*sizes[:i], ..., *sizes[j:]], dim)
///
/// where all else is as the pattern has it. Each item of a join or a split stands for a region of
/// its own, so changes to different stretches that are each valid are valid together.
std::optional<Splice> find_splice(const Rule& rule, const Scope& scope);

}  // namespace reknit::dsl
