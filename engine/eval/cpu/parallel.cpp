#include "engine/eval/cpu/parallel.h"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

#include <sched.h>

namespace reknit::engine::eval {
namespace {

/// About 100 µs, which is several times what starting a thread takes.
constexpr std::int64_t kWorkForAThread = std::int64_t{1} << 18;

}  // namespace

int thread_limit(int threads) {
  if (threads > 0) return threads;
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void parallel_for(int threads, std::int64_t count, std::int64_t work,
                  const std::function<void(std::int64_t, std::int64_t)>& body) {
  std::int64_t shares = std::min(count, work / kWorkForAThread);
  if (shares <= 1) return body(0, count);
  shares = std::min<std::int64_t>(shares, thread_limit(threads));
  std::vector<std::future<void>> others;
  for (std::int64_t share = 1; share < shares; ++share) {
    // Deferring is the way out if the system has no thread to give.
    others.push_back(std::async(std::launch::async | std::launch::deferred, std::cref(body),
                                count * share / shares, count * (share + 1) / shares));
  }
  body(0, count / shares);
  for (std::future<void>& other : others) other.get();
}

}  // namespace reknit::engine::eval
