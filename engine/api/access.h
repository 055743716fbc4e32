#pragma once

#include <memory>
#include <utility>

#include "engine/graph/program.h"
#include "reknit/reknit.h"

namespace reknit::engine {

/// How the project's own tools reach what the public classes wrap.
struct Access {
  static Program& program(reknit::Program& program) { return *program.program_; }
  static reknit::Program wrap(std::unique_ptr<Program> program) {
    return reknit::Program(std::move(program));
  }
  static const Pipeline& pipeline(const Optimizer& optimizer) { return *optimizer.pipeline_; }
};

}  // namespace reknit::engine
