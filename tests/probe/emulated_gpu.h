#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <memory>

#include "engine/eval/cuda/gpu.h"

namespace reknit::probe {

/// Runs the CUDA back end's threads on the host, and multiplies as cuBLAS is documented to. It
/// throws if it is handed memory that it did not reserve.
class EmulatedGpu final : public engine::eval::Gpu {
 public:
  struct Counters {
    std::size_t reservations = 0;
    std::size_t reserved_bytes = 0;  // At present.
    std::size_t uploaded_bytes = 0;
    std::size_t downloaded_bytes = 0;
    std::size_t launches = 0;
    std::size_t products = 0;
  };

  explicit EmulatedGpu(Counters& counters,
                       std::size_t capacity = std::numeric_limits<std::size_t>::max())
      : counters_(counters), capacity_(capacity) {}

  std::byte* reserve(std::size_t size) override;
  void release(std::byte* memory) noexcept override;
  void upload(std::byte* to, std::span<const std::byte> from) override;
  void download(std::span<std::byte> to, const std::byte* from) override;
  void launch(const engine::eval::Task& task, engine::eval::Geometry geometry) override;
  void multiply(const engine::eval::ColumnMajorProduct& product) override;

 private:
  struct Reservation {
    std::unique_ptr<std::byte[]> bytes;
    std::size_t size = 0;
  };

  void check_on_device(const std::byte* start, std::size_t size) const;

  Counters& counters_;
  std::size_t capacity_;
  std::map<const std::byte*, Reservation> reservations_;
};

}  // namespace reknit::probe
