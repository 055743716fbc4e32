#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include "engine/support/hash.h"

namespace reknit::engine {

/// Addresses, and the ids of like layers, lie at a fixed step, and must not meet in a table.
struct Scatter {
  template <class Key>
  std::size_t operator()(const Key& key) const {
    return mix(0, std::hash<Key>()(key));
  }
};

// Open addressing, with each hash stored beside its key, for tables as large as a graph. With a
// node for each entry, cache misses were a fifth of the time to read one.

template <class Key, class Hash = Scatter, class Equal = std::equal_to<Key>>
using FlatSet = tsl::robin_set<Key, Hash, Equal, std::allocator<Key>, true>;

template <class Key, class T, class Hash = Scatter, class Equal = std::equal_to<Key>>
using FlatMap = tsl::robin_map<Key, T, Hash, Equal, std::allocator<std::pair<Key, T>>, true>;

}  // namespace reknit::engine
