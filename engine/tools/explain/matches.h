#pragma once

#include <span>
#include <string>

#include "engine/pipeline/pipeline.h"

namespace reknit::engine {

/// Every match of `rules` whose conditions hold, with its bindings, as text. The gate is not asked.
std::string list_matches(Program& program, const Pipeline& pipeline,
                         std::span<const CompiledRule* const> rules);

}  // namespace reknit::engine
