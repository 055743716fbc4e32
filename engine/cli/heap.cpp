#include "engine/cli/heap.h"

#include <cstdlib>

#include <sys/resource.h>

#ifdef __GLIBC__
#include <malloc.h>

#include "engine/support/pages.h"
#endif

namespace reknit::cli {

// glibc grows a heap in small steps, each a system call, and every page of it is then a fault. This
// grows it once, in huge pages, of which only those that are touched cost anything.
void prepare_heap([[maybe_unused]] std::int64_t file_bytes) {
#ifdef __GLIBC__
  constexpr int kMiB = 1 << 20;
  if (file_bytes < 2 * std::int64_t{kMiB}) return;  // It would fill too little of a huge page.
  // Under a limit, what the heap holds in reserve could be what a mapping lacks.
  if (rlimit space = {}; ::getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur != RLIM_INFINITY)
    return;
  constexpr int kReserve = 96 * kMiB;  // Reading claims seven times the JSON's size.
  constexpr int kDefaultMostMappings = 65536;
  // NOLINTBEGIN(concurrency-mt-unsafe)
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_TRIM_THRESHOLD, 2 * kReserve);
  ::mallopt(M_MMAP_THRESHOLD, 32 * kMiB);  // Where glibc would itself have raised it to.
  ::mallopt(M_MMAP_MAX, 0);
  void* reserve = std::malloc(kReserve);
  ::mallopt(M_MMAP_MAX, kDefaultMostMappings);
  // NOLINTEND(concurrency-mt-unsafe)
  if (reserve != nullptr) engine::prefer_huge_pages(reserve, kReserve);
  std::free(reserve);
#endif
}

}  // namespace reknit::cli
