#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include "engine/eval/cuda/gpu.h"

namespace reknit::engine::eval {

/// The region does not fit the device, and is to run on the CPU.
class DeviceFull : public std::runtime_error {
 public:
  DeviceFull() : std::runtime_error("the GPU has too little memory") {}
};

/// Places buffers in a few slabs, each in the tightest gap, because the device's own allocator
/// stalls it. Work runs in order, so a gap can be reused as soon as its last user is queued.
class MemoryPlanner {
 public:
  static constexpr std::size_t kAlignment = 256;
  static constexpr std::size_t kSlabSize = std::size_t{64} << 20U;

  explicit MemoryPlanner(Gpu& gpu) : gpu_(gpu) {}
  MemoryPlanner(const MemoryPlanner&) = delete;
  MemoryPlanner& operator=(const MemoryPlanner&) = delete;
  ~MemoryPlanner() { release_unused_slabs(); }

  /// Throws DeviceFull.
  std::byte* take(std::size_t size);
  void give_back(std::byte* start, std::size_t size);

 private:
  using Ranges = std::map<std::byte*, std::size_t>;

  void add_slab(std::size_t size);
  void release_unused_slabs();
  void add_gap(std::byte* start, std::size_t size);
  void remove_gap(Ranges::iterator gap);

  Gpu& gpu_;
  Ranges slabs_;
  Ranges gaps_;
  std::set<std::pair<std::size_t, std::byte*>> gaps_by_size_;
};

}  // namespace reknit::engine::eval
