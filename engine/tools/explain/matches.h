#pragma once

#include <span>
#include <vector>

#include "engine/pipeline/pipeline.h"
#include "reknit/tools.h"

namespace reknit::engine {

/// Every match of `rules` whose conditions hold. The gate is not asked.
std::vector<Match> list_matches(Program& program, const Pipeline& pipeline,
                                std::span<const dsl::Rule* const> rules);

}  // namespace reknit::engine
