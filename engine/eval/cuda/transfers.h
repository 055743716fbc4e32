#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace reknit::engine::eval {

/// Copies between the host and the GPU, in order with the default stream.
///
/// The runtime moves pageable memory through one core, at a fraction of the bus's speed. So large
/// copies go in chunks through two pinned buffers: several cores serve one while the bus serves
/// the other.
class Transfers {
 public:
  void upload(std::byte* to, std::span<const std::byte> from);
  void download(std::span<std::byte> to, const std::byte* from);

 private:
  struct Unpin {
    void operator()(std::byte* memory) const;
  };

  /// Whether a copy of this size goes through the buffers, which are then there.
  bool is_staged(std::size_t size);
  /// The buffer for the chunk that starts at `offset`.
  std::byte* buffer_for(std::size_t offset) const;

  std::unique_ptr<std::byte, Unpin> buffers_;
};

}  // namespace reknit::engine::eval
