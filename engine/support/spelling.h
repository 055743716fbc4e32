#pragma once

#include <span>
#include <string>
#include <string_view>

namespace reknit::engine {

/// "; did you mean `name`?" for the candidate nearest to `word`, or nothing if none is near.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace reknit::engine
