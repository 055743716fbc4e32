#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

namespace reknit::engine {

// Open addressing, with each hash stored beside its key, for tables as large as a graph. With a
// node for each entry, cache misses were a fifth of the time to read one.

template <class Key, class Hash = std::hash<Key>, class Equal = std::equal_to<Key>>
using FlatSet = tsl::robin_set<Key, Hash, Equal, std::allocator<Key>, true>;

template <class Key, class T, class Hash = std::hash<Key>, class Equal = std::equal_to<Key>>
using FlatMap = tsl::robin_map<Key, T, Hash, Equal, std::allocator<std::pair<Key, T>>, true>;

}  // namespace reknit::engine
