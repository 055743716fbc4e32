#pragma once

#include <cstdint>
#include <vector>

#include "engine/tools/explain/survey.h"
#include "reknit/tools.h"

namespace reknit::engine {

/// What was asked about. The answer names the other: the nodes of a rule, or the rules of a node.
enum class Subject : std::uint8_t { Rule, Node };

/// Adds the few attempts that came nearest, a paragraph each. Those that ended in the same way
/// share one.
void add_nearest(std::vector<Attempt> attempts, Subject subject, reknit::Explanation& answer);

}  // namespace reknit::engine
