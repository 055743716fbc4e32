#include "rules/shipped.h"

#include <array>

namespace reknit::engine {

std::span<const ShippedFile> shipped_files() {
  static constexpr auto kFiles = std::to_array<ShippedFile>({
#include "shipped_files.inc"
  });
  return kFiles;
}

}  // namespace reknit::engine
