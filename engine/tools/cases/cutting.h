#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/pipeline/pipeline.h"

namespace reknit::engine::cases {

/// A regression case, without its ending, for each distinct match of `rules`.
std::vector<std::string> cut_cases(Program& program, const Pipeline& pipeline,
                                   std::span<const dsl::Rule* const> rules,
                                   HostKernels kernels = {});

}  // namespace reknit::engine::cases
