#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dsl/ir/pattern.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

/// All that holds wherever some patterns match, besides the ops of their calls: their guards, and
/// the constants among their values and items. Each is put in terms of the slots that `is_given`,
/// as far as the patterns say how the others follow from those.
std::vector<dsl::Expr> conditions_of(std::span<const dsl::Pattern* const> patterns,
                                     FunctionRef<bool(dsl::Slot)> is_given);

/// `list[position]`
dsl::Expr item_of(dsl::Slot list, std::int64_t position);
/// `expr == constant`
dsl::Expr equals(dsl::Expr expr, const Datum& constant);

}  // namespace reknit::engine
