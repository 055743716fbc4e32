#pragma once

#include "dsl/diagnostics.h"
#include "dsl/syntax.h"

namespace reknit::dsl {

/// Parses a rule or graph file. A declaration with a syntax error is reported and left out, and
/// parsing goes on with the next. `a < b < c` comes out as `a < b and b < c`.
syntax::File parse(const SourcePtr& source, Diagnostics& diagnostics);

}  // namespace reknit::dsl
