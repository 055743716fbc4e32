#pragma once

#include "engine/interpret/codegen.h"
#include "engine/match/code.h"
#include "engine/match/plan.h"

namespace reknit::engine {

/// Lays a plan out in the image of `codegen`.
Ref<code::Step> assemble_plan(const Plan& plan, Codegen& codegen);

/// The same for the pattern of a `matches`. It gives the offset of a `code::Probe`.
std::uint32_t assemble_probe(const dsl::Expr& matches, Codegen& codegen);

}  // namespace reknit::engine
