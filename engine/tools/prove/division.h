#pragma once

#include "engine/tools/prove/facts.h"

namespace reknit::engine::prove {

struct Division {
  Term quotient;
  Term remainder;
};

/// Python's `divmod`, for normal terms and a divisor that the facts show to be positive.
///
/// This is what a reshape comes to. A position is digits times weights, and dividing it sorts the
/// digits into those above and those below the divisor. Only a group of digits that the divisor
/// cuts through gives a Quotient, and both sides of a rule arrive at the same one.
Division divide(const Facts& facts, Term dividend, Term divisor);

}  // namespace reknit::engine::prove
