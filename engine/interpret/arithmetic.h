#pragma once

#include "dsl/ir/expr.h"
#include "engine/types/datum.h"

// Numbers, sizes and truth in rules. An unbound datum is the answer to what has none.

namespace reknit::engine {

/// A rule's `==`: scalars by kind and bits, sizes by proof, values by identity, lists by item.
Truth same(const Datum& a, const Datum& b);

/// Python's truth of a bool, a number, a list, a string or `None`.
Truth truth_of(const Datum& datum);

/// A binary operator of Python, or `Min` or `Max`, on two numbers or sizes.
Datum calculate(dsl::Builtin op, const Datum& a, const Datum& b);
Datum negate(const Datum& number);

}  // namespace reknit::engine
