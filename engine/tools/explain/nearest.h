#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/tools/explain/survey.h"

namespace reknit::engine {

/// What was asked about. The answer names the other: the nodes of a rule, or the rules of a node.
enum class Subject : std::uint8_t { Rule, Node };

/// The few attempts that came nearest, a paragraph each. Those that ended in the same way share
/// one.
std::string word_nearest(std::vector<Attempt> attempts, Subject subject);

}  // namespace reknit::engine
