#pragma once

#include <optional>

#include "engine/tools/prove/facts.h"

namespace reknit::engine::prove {

/// A way to settle a condition on a digit: its range is cut in two.
struct Cut {
  Term digit;
  Term position;  // Where the second part begins.
  /// Unless it is null, the position may lie outside the range, and this must be settled first.
  Term doubt;
};

/// The cut that settles a part of `condition`, at a digit that `is_wanted`, if there is one.
std::optional<Cut> find_cut(const Facts& facts, Term condition, FunctionRef<bool(Term)> is_wanted);

/// The sum of a polynomial over a digit. It is taken apart by monomials, and what does not depend
/// on the digit stands outside, so sums that differ only by such rearrangement are one term.
Term linear_sum(Term digit, Term summand);

/// The same as it is, for floats, whose sums cannot be rearranged.
Term plain_sum(Term digit, Term summand);

}  // namespace reknit::engine::prove
