#pragma once

#include <array>

#include "engine/io/pt2/archive.h"

namespace reknit::engine::pt2 {

/// Where the parts of the one program that is read lie in an archive.
struct Parts {
  /// A folder has one of the two, or in an old layout perhaps neither.
  struct Payloads {
    const zip::Entry* config = nullptr;
    const zip::Entry* pickle = nullptr;
  };

  const zip::Entry* model = nullptr;
  std::array<Payloads, kFolders.size()> payloads;
};

/// Fills in the archive's root, model, sample inputs and other entries. Throws Error for a zip that
/// is something else.
Parts find_parts(const zip::Reader& zip, Archive& archive);

}  // namespace reknit::engine::pt2
