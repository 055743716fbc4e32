#include "engine/support/arena.h"

#include <algorithm>

namespace reknit::engine {

void Arena::advance(std::size_t size) {
  constexpr std::size_t kFirstChunk = 4096;
  constexpr std::size_t kMostDoublings = 10;
  const std::size_t next = top_.chunks;
  if (next == chunks_.size()) chunks_.emplace_back();
  Chunk& chunk = chunks_[next];
  if (!chunk.bytes || chunk.size < size) {
    const std::size_t bytes = std::max(size, kFirstChunk << std::min(next, kMostDoublings));
    chunk.bytes = std::make_unique_for_overwrite<std::byte[]>(bytes);
    chunk.size = bytes;
  }
  top_ = {chunk.bytes.get(), chunk.bytes.get() + chunk.size, next + 1};
  if (next == 0) bottom_ = top_;
}

}  // namespace reknit::engine
