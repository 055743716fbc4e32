#pragma once

#include <memory>

#include "engine/passes/fold/fallback.h"
#include "engine/passes/fold/settings.h"
#include "engine/rewrite/gate/gate.h"

namespace reknit::engine {

/// Declines a firing whose new weights would overflow, underflow or be NaN in their dtype, or would
/// not fold although the rule counts on that. `fallback` may be null.
std::shared_ptr<WeightCheck> make_weight_check(FoldSettings settings, FallbackEvaluator* fallback);

}  // namespace reknit::engine
