#include "engine/ops/op.h"

#include <algorithm>

namespace reknit::engine {

std::string Op::name() const {
  std::string text = space.empty() ? base : space + '.' + base;
  return overload.empty() ? text : text + '.' + overload;
}

std::string Op::short_name() const {
  return space == "aten" || space.empty() ? base : space + '.' + base;
}

std::optional<std::size_t> Op::spatial_rank() const {
  for (std::size_t rank = 1; rank <= 3; ++rank) {
    if (base.find(std::to_string(rank) + "d") != std::string::npos) return rank;
  }
  return std::nullopt;
}

std::optional<std::size_t> Op::position_of(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  if (found == parameters.end()) return std::nullopt;
  return static_cast<std::size_t>(found - parameters.begin());
}

}  // namespace reknit::engine
