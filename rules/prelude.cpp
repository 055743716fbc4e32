#include <array>

#include "rules/shipped.h"

namespace reknit::engine {

std::span<const ShippedFile> prelude_files() {
  static constexpr auto kFiles = std::to_array<ShippedFile>({
#include "prelude_files.inc"
  });
  return kFiles;
}

std::span<const ShippedFile> meaning_files() {
  static constexpr auto kFiles = std::to_array<ShippedFile>({
#include "meaning_files.inc"
  });
  return kFiles;
}

}  // namespace reknit::engine
