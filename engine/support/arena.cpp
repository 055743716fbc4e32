#include "engine/support/arena.h"

#include <algorithm>

#include <sys/mman.h>

namespace reknit::engine {

void Arena::advance(std::size_t size) {
  constexpr std::size_t kFirstChunk = 4096;
  constexpr std::size_t kMostDoublings = 10;
  const std::size_t next = chunks_.empty() ? 0 : top_.chunk + 1;
  if (next == chunks_.size()) chunks_.emplace_back();
  if (Chunk& chunk = chunks_[next]; !chunk.bytes || chunk.size < size) {
    chunk.size = std::max(size, kFirstChunk << std::min(next, kMostDoublings));
    chunk.bytes = std::make_unique_for_overwrite<std::byte[]>(chunk.size);
  }
  top_ = {next, 0};
}

void prefer_huge_pages(void* start, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  if (std::align(kHugePage, kHugePage, start, bytes) == nullptr) return;
  ::madvise(start, bytes - (bytes % kHugePage), MADV_HUGEPAGE);
}

}  // namespace reknit::engine
