#pragma once

#include <memory>

#include "engine/eval/backend.h"
#include "engine/eval/cuda/memory_planner.h"

namespace reknit::engine::eval {

/// What allocates throws DeviceFull when the device is.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(std::unique_ptr<Gpu> gpu) : gpu_(std::move(gpu)), planner_(*gpu_) {}

  Memory allocate(std::size_t size) override;
  Memory upload(const std::shared_ptr<const Blob>& blob) override;
  std::shared_ptr<const Blob> download(Memory memory, std::size_t size) override;
  void read(const std::byte* from, std::span<std::byte> to) override { gpu_->download(to, from); }
  void run(const Task& task) override { gpu_->launch(task, Geometry::covering(task.lanes())); }
  void multiply(const Product& product) override;

 private:
  std::unique_ptr<Gpu> gpu_;
  MemoryPlanner planner_;
};

}  // namespace reknit::engine::eval
