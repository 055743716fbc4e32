#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/eval/scheduler.h"

namespace reknit::probe {

/// A GPU has its own mathematical library, and cuBLAS its own order of summing.
constexpr double kAllowedRoundings = 16;

struct Comparison {
  std::size_t calls = 0;
  std::set<std::string, std::less<>> ops;  // That gave results on both sides.
  std::vector<std::string> problems;
};

/// Runs a call of every kernel, some large calls, and casts and arithmetic in every dtype, both
/// on a GPU and on the CPU.
Comparison compare_with_cpu(const engine::eval::Scheduler::GpuSource& source);

}  // namespace reknit::probe
