#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/pipeline/pipeline.h"
#include "reknit/tools.h"

// Both functions run the pipeline on `program`, and throw Error for a name that means nothing.

namespace reknit::engine {

/// Whether each rule fires, and the nearest misses. `node`, unless it is empty, names a value to
/// whose producer the answer is narrowed.
std::vector<reknit::Explanation> explain_rules(Program& program, const Pipeline& pipeline,
                                               std::span<const std::string> names,
                                               const std::string& node, HostKernels kernels = {});

/// What becomes of the producer of the value `name`, and why it is not folded.
reknit::Explanation explain_node(Program& program, const Pipeline& pipeline,
                                 const std::string& name, HostKernels kernels = {});

/// Every match of `rules` whose conditions hold. The gate is not asked.
std::vector<Match> list_matches(Program& program, const Pipeline& pipeline,
                                std::span<const dsl::Rule* const> rules, HostKernels kernels = {});

}  // namespace reknit::engine
