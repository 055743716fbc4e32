#pragma once

#include <memory>

#include "engine/graph/program.h"
#include "engine/tools/check/choices.h"

namespace reknit::engine::check {

/// A copy of a static program in which some sizes are symbols, and some integers are computed from
/// those. At the symbols' hints it does just what the original does. Null if no size was chosen.
std::unique_ptr<Program> with_dynamic_sizes(const Program& original, Choices& choices);

}  // namespace reknit::engine::check
