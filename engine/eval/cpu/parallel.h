#pragma once

#include <cstdint>
#include <functional>

namespace reknit::engine::eval {

/// `threads`, or the number of cores that the process may use if that is 0.
int thread_limit(int threads);

/// Calls `body(begin, end)` on ranges that cover `count` units. `work` is their cost together,
/// where 1 is about that of adding two elements. Threads start only if it repays them.
void parallel_for(int threads, std::int64_t count, std::int64_t work,
                  const std::function<void(std::int64_t, std::int64_t)>& body);

}  // namespace reknit::engine::eval
