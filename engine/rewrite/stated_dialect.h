#pragma once

#include "engine/rewrite/dialect.h"

namespace reknit::engine {

/// The container of a program whose source says what rewrites must keep to. Its ops may not tell:
/// an Edge program need hold no view, and Inductor's graphs hold more than core ATen.
struct StatedDialect final : Container {
  explicit StatedDialect(Dialect stated) : dialect(stated) {}

  Dialect dialect;
};

}  // namespace reknit::engine
