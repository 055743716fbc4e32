#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace reknit::engine {

/// A vector of items that can move as bytes. A large one grows by remapping its pages, where
/// `std::vector` would copy them all; and growing is never inlined into the hot loop that appends.
template <class T>
class PlainVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  PlainVector() = default;
  PlainVector(PlainVector&& other) noexcept { swap(other); }
  PlainVector& operator=(PlainVector&& other) noexcept {
    swap(other);
    return *this;
  }
  PlainVector(const PlainVector&) = delete;
  PlainVector& operator=(const PlainVector&) = delete;
  ~PlainVector() { std::free(static_cast<void*>(begin_)); }

  T* begin() { return begin_; }
  T* end() { return end_; }
  const T* begin() const { return begin_; }
  const T* end() const { return end_; }
  T& operator[](std::size_t index) { return begin_[index]; }
  const T& operator[](std::size_t index) const { return begin_[index]; }
  const T& front() const { return *begin_; }
  T& back() { return end_[-1]; }
  std::size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }

  void push_back(const T item) {
    if (end_ == limit_) [[unlikely]]
      grow(size() + 1);
    std::construct_at(end_++, item);
  }
  T pop_back() { return *--end_; }
  void clear() { end_ = begin_; }
  void truncate(std::size_t count) { end_ = begin_ + count; }
  void reserve(std::size_t count) {
    if (count > static_cast<std::size_t>(limit_ - begin_)) [[unlikely]]
      grow(count);
  }
  void resize(std::size_t count) {
    reserve(count);
    while (end_ < begin_ + count) std::construct_at(end_++);
    truncate(count);
  }

 private:
  [[gnu::noinline]] void grow(std::size_t count) {
    const std::size_t used = size();
    const auto capacity =
        std::max<std::size_t>({count, 2 * static_cast<std::size_t>(limit_ - begin_), 16});
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an item may be a pointer.
    void* moved = std::realloc(static_cast<void*>(begin_), capacity * sizeof(T));
    if (moved == nullptr) throw std::bad_alloc();
    begin_ = static_cast<T*>(moved);
    end_ = begin_ + used;
    limit_ = begin_ + capacity;
  }
  void swap(PlainVector& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  T* begin_ = nullptr;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

}  // namespace reknit::engine
