#pragma once

#include "engine/eval/backend.h"
#include "engine/eval/task.h"

namespace reknit::engine::eval {

class CpuBackend final : public Backend {
 public:
  /// 0 threads means one on each core.
  explicit CpuBackend(int threads) : threads_(threads) {}

  Memory allocate(std::size_t size) override { return allocate_host(size); }
  Memory upload(const std::shared_ptr<const Blob>& blob) override;
  std::shared_ptr<const Blob> download(Memory memory, std::size_t size) override {
    return blob_over(std::move(memory), size);
  }
  void read(const std::byte* from, std::span<std::byte> to) override;
  void run(const Task& task) override;
  void multiply(const Product& product) override;

 private:
  int threads_;
};

/// Runs any task, a block of neighbouring lanes at a time.
void run_in_blocks(const Task& task, int threads);

/// Runs a task that only moves bytes, and otherwise returns false.
bool run_as_move(const Task& task, int threads);

}  // namespace reknit::engine::eval
