#pragma once

#include <string>
#include <vector>

#include "engine/passes/fold/plan.h"

namespace reknit::engine {

/// What the summary of a run says of the constant calls that a settled plan leaves.
std::vector<std::string> notes_on(const FoldPlan& plan);

}  // namespace reknit::engine
