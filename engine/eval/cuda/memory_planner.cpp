#include "engine/eval/cuda/memory_planner.h"

#include <algorithm>

namespace reknit::engine::eval {
namespace {

std::size_t aligned_size(std::size_t size) {
  constexpr std::size_t kUnit = MemoryPlanner::kAlignment;
  return (std::max<std::size_t>(size, 1) + kUnit - 1) / kUnit * kUnit;
}

}  // namespace

std::byte* MemoryPlanner::take(std::size_t size) {
  size = aligned_size(size);
  if (gaps_by_size_.empty() || gaps_by_size_.rbegin()->first < size) add_slab(size);
  const auto [room, start] = *gaps_by_size_.lower_bound({size, nullptr});
  remove_gap(gaps_.find(start));
  if (room > size) add_gap(start + size, room - size);
  return start;
}

void MemoryPlanner::give_back(std::byte* start, std::size_t size) {
  size = aligned_size(size);
  // Slabs may touch, but a gap never spans two.
  const auto after = gaps_.find(start + size);
  if (after != gaps_.end() && !slabs_.contains(after->first)) {
    size += after->second;
    remove_gap(after);
  }
  if (const auto next = gaps_.lower_bound(start);
      next != gaps_.begin() && !slabs_.contains(start)) {
    const auto before = std::prev(next);
    if (before->first + before->second == start) {
      start = before->first;
      size += before->second;
      remove_gap(before);
    }
  }
  add_gap(start, size);
}

void MemoryPlanner::add_slab(std::size_t size) {
  std::size_t slab_size = std::max(size, kSlabSize);
  std::byte* slab = gpu_.reserve(slab_size);
  if (slab == nullptr) {
    release_unused_slabs();
    slab_size = size;
    slab = gpu_.reserve(slab_size);
  }
  if (slab == nullptr) throw DeviceFull();
  slabs_.emplace(slab, slab_size);
  add_gap(slab, slab_size);
}

void MemoryPlanner::release_unused_slabs() {
  std::erase_if(slabs_, [&](const Ranges::value_type& slab) {
    const auto gap = gaps_.find(slab.first);
    if (gap == gaps_.end() || gap->second != slab.second) return false;
    remove_gap(gap);
    gpu_.release(slab.first);
    return true;
  });
}

void MemoryPlanner::add_gap(std::byte* start, std::size_t size) {
  gaps_.emplace(start, size);
  gaps_by_size_.emplace(size, start);
}

void MemoryPlanner::remove_gap(Ranges::iterator gap) {
  gaps_by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace reknit::engine::eval
