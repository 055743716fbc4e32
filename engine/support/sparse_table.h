#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "engine/support/flat_hash.h"

namespace reknit::engine {

/// A side table whose cost follows the ids that it holds, be they three or a whole graph's. Ids
/// that are near each other share a page, and so a cache line. An entry starts as `T()`, and never
/// moves.
template <class Key, class T>
class SparseTable {
 public:
  const T& at(Key key) const {
    static const T kAbsent{};
    const Page* page = find(key.index() / kPageSize);
    return page == nullptr ? kAbsent : (*page)[key.index() % kPageSize];
  }
  T& operator[](Key key) {
    const std::uint32_t number = key.index() / kPageSize;
    if (find(number) == nullptr)
      recent_[number % kRecent].page = (pages_[number] = std::make_unique<Page>()).get();
    return (*recent_[number % kRecent].page)[key.index() % kPageSize];
  }

 private:
  static constexpr std::uint32_t kPageSize = sizeof(T) <= 4 ? 256 : 32;
  static constexpr std::uint32_t kRecent = 8;
  using Page = std::array<T, kPageSize>;
  struct Lookup {
    std::uint32_t number = -1;
    Page* page = nullptr;
  };

  Page* find(std::uint32_t number) const {
    Lookup& recent = recent_[number % kRecent];
    if (recent.number != number) {
      const auto found = pages_.find(number);
      recent = {number, found == pages_.end() ? nullptr : found->second.get()};
    }
    return recent.page;
  }

  FlatMap<std::uint32_t, std::unique_ptr<Page>> pages_;
  mutable std::array<Lookup, kRecent> recent_;
};

}  // namespace reknit::engine
