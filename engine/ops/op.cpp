#include "engine/ops/op.h"

#include <algorithm>

namespace reknit::engine {

std::string Op::name() const {
  std::string text = space.empty() ? base : space + '.' + base;
  return overload.empty() ? text : text + '.' + overload;
}

std::optional<std::size_t> Op::position_of(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  if (found == parameters.end()) return std::nullopt;
  return static_cast<std::size_t>(found - parameters.begin());
}

}  // namespace reknit::engine
