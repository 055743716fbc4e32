#pragma once

#include "engine/symbolic/expression.h"

// Sound and incomplete: what these functions claim holds for all values in the trusted ranges.

namespace reknit::engine::symbolic {

/// The bounds of a new expression, from those of its parts.
Interval derive_bounds(const Expression& expression, Trust trust);

bool proves_at_most(Size a, Size b, Trust trust);
bool proves_less(Size a, Size b, Trust trust);

Truth decide_at_most(Size a, Size b, Trust trust);
Truth decide_equal(Size a, Size b, Trust trust);

}  // namespace reknit::engine::symbolic
