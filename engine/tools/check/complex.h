#pragma once

#include <vector>

#include "engine/graph/program.h"
#include "engine/tools/check/comparison.h"

// The kernels know no complex numbers, so those are computed from their two real parts.

namespace reknit::engine::check {

/// The type of `add`, `sub`, `mul`, `div` or `neg` with a complex operand, which inference leaves
/// open. Null for any other call.
const Type* complex_result(const Op& op, Arguments arguments, Types& types);

bool has_complex_input(const Graph& graph);

/// Turns `side` into one that gives `view_as_real` of each complex value, through real calls that
/// it stages in the graph. Only that arithmetic and movements of data can be
/// split like that. Returns the first call that cannot, if there is one, and `side` is then of no
/// use.
NodeId split_complex(Program& program, Side& side);

}  // namespace reknit::engine::check
