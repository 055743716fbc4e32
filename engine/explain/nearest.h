#pragma once

#include <string>
#include <vector>

#include "engine/explain/survey.h"

namespace reknit::engine {

/// The few attempts that came nearest, a paragraph each. Those that ended in the same way share
/// one.
std::string word_nearest(std::vector<Attempt> attempts);

}  // namespace reknit::engine
