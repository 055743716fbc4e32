#pragma once

#include <cassert>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/support/plain_vector.h"

namespace reknit::engine {

/// An index into the flat array of one kind of entity. The default is "none".
template <class Tag>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(std::size_t index) : index_(static_cast<std::uint32_t>(index)) {}

  constexpr std::uint32_t index() const { return index_; }
  constexpr explicit operator bool() const { return index_ != kNone; }
  constexpr auto operator<=>(const Id&) const = default;

 private:
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t index_ = kNone;
};

using NodeId = Id<struct NodeTag>;
using ValueId = Id<struct ValueTag>;
using UseId = Id<struct UseTag>;
using BlockId = Id<struct BlockTag>;

/// A flat array that only ids of one kind can index.
template <class Key, class T>
class IdVector {
 public:
  T& operator[](Key key) {
    assert(key.index() < items_.size());
    return items_[key.index()];
  }
  const T& operator[](Key key) const {
    assert(key.index() < items_.size());
    return items_[key.index()];
  }

  Key push(T item) {
    items_.push_back(std::move(item));
    return Key(items_.size() - 1);
  }
  void reserve_more(std::size_t count) { items_.reserve(items_.size() + count); }
  /// Lets a side table keep up with a graph that has grown.
  void grow_to(std::size_t size) {
    if (size > items_.size()) items_.resize(size);
  }
  void truncate(std::size_t size) {
    if (size < items_.size()) items_.resize(size);
  }

  bool contains(Key key) const { return key.index() < items_.size(); }
  std::size_t size() const { return items_.size(); }

 private:
  std::conditional_t<std::is_trivially_copyable_v<T>, PlainVector<T>, std::vector<T>> items_;
};

}  // namespace reknit::engine

template <class Tag>
struct std::hash<reknit::engine::Id<Tag>> {
  std::size_t operator()(reknit::engine::Id<Tag> id) const noexcept { return id.index(); }
};
