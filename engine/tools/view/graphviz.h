#pragma once

#include <string>
#include <string_view>

namespace reknit::engine::picture {

/// What `dot -T<format>` makes of `graphs`. Throws Error if it is missing or fails.
std::string run_dot(std::string_view format, std::string_view graphs);

}  // namespace reknit::engine::picture
