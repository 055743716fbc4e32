#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "engine/eval/cuda/threads.h"

namespace reknit::engine::eval {

/// `c[i] = a[i] @ b[i]` as cuBLAS sees it: column-major, with `a` of m by k and `b` of k by n.
/// Matrices are dense and follow each other.
struct ColumnMajorProduct {
  DType dtype;
  std::int64_t batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  const std::byte* a;
  const std::byte* b;
  std::byte* c;
};

/// The calls that need a real device, and nothing else, so that tests can stand in for it. They
/// take effect in order. One that fails throws Error.
class Gpu {
 public:
  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  /// Null if the device is full.
  virtual std::byte* reserve(std::size_t size) = 0;
  /// Does not throw. A later call reports a failure.
  virtual void release(std::byte* memory) noexcept = 0;
  virtual void upload(std::byte* to, std::span<const std::byte> from) = 0;
  virtual void download(std::span<std::byte> to, const std::byte* from) = 0;
  /// Runs `run_thread` for each thread of the geometry.
  virtual void launch(const Task& task, Geometry geometry) = 0;
  virtual void multiply(const ColumnMajorProduct& product) = 0;
};

/// The current CUDA device. Throws Error with the reason if there is none, if the kernels or cuBLAS
/// cannot be loaded, or if reknit was built without CUDA.
std::unique_ptr<Gpu> open_gpu();

}  // namespace reknit::engine::eval
