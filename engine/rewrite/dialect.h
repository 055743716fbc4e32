#pragma once

#include "engine/graph/program.h"

namespace reknit::engine {

/// The subset of ops that a program keeps to, and so must its rewrites.
struct Dialect {
  bool core = false;           // Core ATen, as after `run_decompositions()`.
  bool copying_views = false;  // `view_copy` for `view`, as in ExecuTorch.

  static Dialect of(const Program& program);

  bool allows(const Op& op) const;
};

}  // namespace reknit::engine
