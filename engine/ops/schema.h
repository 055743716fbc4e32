#pragma once

#include <cstddef>
#include <string_view>

#include "engine/ops/op.h"

namespace reknit::engine {

struct Schema {
  Op op;  // Only its names, parameters and returns.
  std::size_t aliased_returns = 0;
};

/// Reads `space::base.overload(parameters) -> returns`, or the same from its parenthesis on.
/// Defaults are kept in `arena`. Throws Error with the cause if the text is malformed.
Schema parse_schema(std::string_view text, Arena& arena);

}  // namespace reknit::engine
