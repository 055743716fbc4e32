#include "engine/eval/memory.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "engine/support/pages.h"

namespace reknit::engine::eval {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

class MemoryBlob final : public Blob {
 public:
  MemoryBlob(Memory memory, std::size_t size) : memory_(std::move(memory)), size_(size) {}

  std::size_t size() const override { return size_; }
  std::span<const std::byte> bytes() const override { return {memory_.get(), size_}; }

 private:
  Memory memory_;
  std::size_t size_;
};

/// With small pages, faults take longer than most kernels do.
void* allocate_huge(std::size_t size) {
  void* start = nullptr;
  if (posix_memalign(&start, kHugePage, size) != 0) return nullptr;
  prefer_huge_pages(start, size);
  return start;
}

}  // namespace

Memory allocate_host(std::size_t size) {
  void* start =
      size >= kHugePage ? allocate_huge(size) : std::malloc(std::max<std::size_t>(size, 8));
  if (start == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(start), [](std::byte* bytes) { std::free(bytes); }};
}

std::shared_ptr<const Blob> blob_over(Memory memory, std::size_t size) {
  return std::make_shared<MemoryBlob>(std::move(memory), size);
}

}  // namespace reknit::engine::eval
