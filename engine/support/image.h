#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace reknit::engine {

/// An array inside an Image.
template <class T>
struct Ref {
  std::uint32_t offset = 0;  // In bytes.
  std::uint32_t count = 0;
};

/// Plain records that refer to each other by offset, and so can be made at build time and used
/// where they lie.
class Image {
 public:
  using Word = std::uint64_t;

  Image() = default;
  explicit Image(const Word* words) : bytes_(reinterpret_cast<const char*>(words)) {}

  template <class T>
  std::span<const T> operator[](Ref<T> array) const {
    return {&at<T>(array.offset), array.count};
  }
  std::string_view operator[](Ref<char> text) const { return {bytes_ + text.offset, text.count}; }
  template <class T>
  const T& at(std::uint32_t offset) const {
    return *reinterpret_cast<const T*>(bytes_ + offset);
  }

 private:
  const char* bytes_ = nullptr;
};

class ImageWriter {
 public:
  template <std::ranges::contiguous_range Items, class T = std::ranges::range_value_t<Items>>
  Ref<T> add(const Items& items) {
    static_assert(std::has_unique_object_representations_v<T>, "padding would differ by build");
    const std::size_t start = words_.size();
    const std::size_t bytes = std::size(items) * sizeof(T);
    if (bytes == 0) return {};
    words_.resize(start + ((bytes + sizeof(Image::Word) - 1) / sizeof(Image::Word)));
    std::memcpy(&words_[start], std::data(items), bytes);
    return {static_cast<std::uint32_t>(start * sizeof(Image::Word)),
            static_cast<std::uint32_t>(std::size(items))};
  }
  /// Gives the record's offset.
  template <class T>
  std::uint32_t add_one(const T& record) {
    return add(std::span(&record, 1)).offset;
  }

  std::vector<Image::Word> take() { return std::move(words_); }

 private:
  std::vector<Image::Word> words_;
};

}  // namespace reknit::engine
