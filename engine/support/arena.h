#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace reknit::engine {

/// A bump allocator. What it hands out never moves, and lives until the arena is rewound past it.
class Arena {
 public:
  struct Mark {
    std::byte* next = nullptr;
    std::byte* end = nullptr;
    std::size_t chunks = 0;  // In use.
  };

  Arena() = default;
  Arena(Arena&& other) noexcept { *this = std::move(other); }
  Arena& operator=(Arena&& other) noexcept {
    chunks_.swap(other.chunks_);
    std::swap(top_, other.top_);
    std::swap(bottom_, other.bottom_);
    return *this;
  }
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() = default;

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
  void clear() { top_ = bottom_; }

 private:
  static constexpr std::size_t kAlignment = 8;

  struct Chunk {
    std::unique_ptr<std::byte[]> bytes;
    std::size_t size = 0;
  };

  void* take(std::size_t size) {
    size = (size + kAlignment - 1) & ~(kAlignment - 1);
    const std::size_t room = top_.end - top_.next;
    if (size >= room) [[unlikely]]
      advance(size);
    return std::exchange(top_.next, top_.next + size);
  }

  void advance(std::size_t size);

  std::vector<Chunk> chunks_;
  Mark top_;
  Mark bottom_;
};

}  // namespace reknit::engine
