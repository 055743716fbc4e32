#pragma once

#include "engine/interpret/codegen.h"
#include "engine/match/code.h"
#include "engine/match/plan.h"

namespace reknit::engine {

/// What the index knows of a rule. Wherever it matches, all the tests of some key hold.
Ref<code::Key> index_keys(const dsl::Pattern& pattern, const AnchoredPlan& plan, Codegen& codegen);

}  // namespace reknit::engine
