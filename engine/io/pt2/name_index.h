#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace reknit::engine::pt2 {

/// Numbers names in the order in which they are added, without owning them. It probes one flat
/// array: with a node for each name, cache misses were a fifth of the time for a large graph.
class NameIndex {
 public:
  void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    std::vector<Slot> old(std::bit_ceil(2 * count));
    slots_.swap(old);
    names_.reserve(slots_.size() / 2);
    for (const Slot& slot : old) {
      if (slot.number != kFree) slots_[probe(names_[slot.number], slot.hash)] = slot;
    }
  }

  /// Whether the name is new.
  bool add(std::string_view name) {
    reserve(names_.size() + 1);
    const std::uint32_t hash = hash_of(name);
    Slot& slot = slots_[probe(name, hash)];
    if (slot.number != kFree) return false;
    slot = {hash, static_cast<std::uint32_t>(names_.size())};
    names_.push_back(name);
    return true;
  }

  std::optional<std::size_t> find(std::string_view name) const {
    const std::uint32_t number = slots_[probe(name, hash_of(name))].number;
    return number == kFree ? std::nullopt : std::optional<std::size_t>(number);
  }

 private:
  static constexpr std::uint32_t kFree = -1;

  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = kFree;
  };

  static std::uint32_t hash_of(std::string_view name) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
  }

  /// The name's slot, or the free one that it would get.
  std::size_t probe(std::string_view name, std::uint32_t hash) const {
    for (std::size_t at = hash;; ++at) {
      at &= slots_.size() - 1;
      const Slot& slot = slots_[at];
      if (slot.number == kFree || (slot.hash == hash && names_[slot.number] == name)) return at;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::vector<std::string_view> names_;
};

}  // namespace reknit::engine::pt2
