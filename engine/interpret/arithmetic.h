#pragma once

#include "dsl/ir/expr.h"
#include "engine/types/datum.h"

// Numbers, sizes and truth in rules. An unbound datum is the answer to what has none.

namespace reknit::engine {

/// The general cases of the two functions below.
namespace detail {
Truth same(const Datum& a, const Datum& b);
Truth truth_of(const Datum& datum);
}  // namespace detail

/// A rule's `==`: scalars by kind and bits, sizes by proof, values by identity, lists by item.
inline Truth same(const Datum& a, const Datum& b) {
  if (a.is(Datum::Kind::Int) && b.is(Datum::Kind::Int)) return truth(a.as_int() == b.as_int());
  return a.is_tensor() && b.is_value() ? truth(a.id() == b.id()) : detail::same(a, b);
}

/// Python's truth of a bool, a number, a list, a string or `None`.
inline Truth truth_of(const Datum& datum) {
  return datum.is(Datum::Kind::Bool) ? truth(datum.as_bool()) : detail::truth_of(datum);
}

/// A binary operator of Python, or `Min` or `Max`, on two numbers or sizes.
Datum calculate(dsl::Builtin op, const Datum& a, const Datum& b);
Datum negate(const Datum& number);

}  // namespace reknit::engine
