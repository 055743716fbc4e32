#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace reknit::engine {

/// A bump allocator. What it hands out never moves, and lives until the arena is rewound past it.
class Arena {
 public:
  struct Mark {
    std::size_t chunk = 0;
    std::size_t used = 0;
  };

  template <class T>
  std::span<T> allocate(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    T* items = static_cast<T*>(take(count * sizeof(T)));
    std::uninitialized_default_construct_n(items, count);
    return {items, count};
  }

  template <class T>
  std::span<T> copy(std::span<const T> items) {
    T* copies = static_cast<T*>(take(items.size_bytes()));
    std::uninitialized_copy(items.begin(), items.end(), copies);
    return {copies, items.size()};
  }

  std::string_view copy(std::string_view text) {
    return {copy(std::span(text.data(), text.size())).data(), text.size()};
  }

  Mark mark() const { return top_; }
  /// Frees, for reuse, everything that was allocated after `mark`.
  void rewind(Mark mark) { top_ = mark; }
  void clear() { top_ = {}; }

 private:
  static constexpr std::size_t kAlignment = 8;

  struct Chunk {
    std::unique_ptr<std::byte[]> bytes;
    std::size_t size = 0;
  };

  void* take(std::size_t size) {
    size = (size + kAlignment - 1) & ~(kAlignment - 1);
    if (top_.chunk >= chunks_.size() || top_.used + size > chunks_[top_.chunk].size) advance(size);
    void* start = chunks_[top_.chunk].bytes.get() + top_.used;
    top_.used += size;
    return start;
  }

  void advance(std::size_t size);

  std::vector<Chunk> chunks_;
  Mark top_;
};

/// Asks that memory which is about to be filled come in huge pages. Page faults otherwise take
/// longer than the filling. It does nothing for a small range, or where the kernel declines.
void prefer_huge_pages(void* start, std::size_t bytes);

}  // namespace reknit::engine
