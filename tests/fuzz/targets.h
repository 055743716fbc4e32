#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reknit::fuzz {

/// A way into some of the parsers.
struct Target {
  std::string_view name;
  /// Whether the input was accepted. Bad input is refused; anything thrown is a fault of reknit's.
  bool (*run)(std::string_view input);
  /// Inputs that are accepted, made from the project's own files.
  std::vector<std::string> (*seeds)();
};

std::span<const Target> targets();

}  // namespace reknit::fuzz
