#pragma once

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/layout.h"

namespace reknit::engine::pt2 {

/// Fills the archive's configs, and takes the payloads that only this program has out of the
/// entries that pass through.
void read_payloads(const Parts& parts, Archive& archive);

}  // namespace reknit::engine::pt2
