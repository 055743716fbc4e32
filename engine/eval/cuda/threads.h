#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/eval/task.h"

// What each GPU thread does. Threads share nothing and never wait for each other, so a host can run
// them one after another, and must get the same results.

namespace reknit::engine::eval {

struct Geometry {
  static constexpr int kThreadsInBlock = 256;
  /// Several times what the largest GPUs run at once. Beyond it, threads take several lanes.
  static constexpr int kMaxBlocks = 8192;

  static Geometry covering(std::int64_t lanes) {
    const std::int64_t needed = (lanes + kThreadsInBlock - 1) / kThreadsInBlock;
    return {static_cast<int>(std::min<std::int64_t>(needed, kMaxBlocks)), kThreadsInBlock};
  }

  int blocks;
  int threads;
};

template <class T>
REKNIT_SHARED void run_lane(const Task& task, const Places& lane) {
  const auto& [out, a, b, c] = task.operands;
  if (task.primitive == Primitive::Map) {
    out.store(lane[0],
              compute(task.function, a.load<T>(lane[1]), b.load<T>(lane[2]), c.load<T>(lane[3])));
    return;
  }
  if (task.primitive == Primitive::Gather) {
    out.store(lane[0], a.load<T>(lane[1] + b.load<std::int64_t>(lane[2])));
    return;
  }
  T total = task.initial_total<T>();
  for (std::int64_t step = 0, steps = task.steps(); step < steps; ++step) {
    const Places at = task.advance(lane, task.lane_axes, task.rank, step);
    if (task.primitive == Primitive::Scatter) {
      task.scatter<T>(at);
      continue;
    }
    total = compute_simple(task.function, total, a.load<T>(at[1]), b.load<T>(at[2]));
    if (task.primitive == Primitive::Scan) out.store(at[0], total);
  }
  if (task.primitive == Primitive::Reduce) out.store(lane[0], total);
}

/// Neighbouring threads take neighbouring lanes, which makes their writes coalesce.
template <class T>
REKNIT_SHARED void run_thread(const Task& task, Geometry geometry, int block, int thread) {
  const std::int64_t lanes = task.lanes();
  const std::int64_t stride = std::int64_t{geometry.blocks} * geometry.threads;
  for (auto lane = (std::int64_t{block} * geometry.threads) + thread; lane < lanes;
       lane += stride) {
    run_lane<T>(task, task.advance(task.origin, 0, task.lane_axes, lane));
  }
}

}  // namespace reknit::engine::eval
