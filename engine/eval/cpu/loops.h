#pragma once

#include "engine/eval/task.h"

namespace reknit::engine::eval {

/// Runs any task, a block of neighbouring lanes at a time.
void run_in_blocks(const Task& task, int threads);

/// Runs a task that only moves bytes, and otherwise returns false.
bool run_as_move(const Task& task, int threads);

}  // namespace reknit::engine::eval
