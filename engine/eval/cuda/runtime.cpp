#include <utility>

#include "engine/eval/cuda/cublas.h"
#include "engine/eval/cuda/launch.h"
#include "engine/eval/cuda/status.h"
#include "engine/eval/cuda/transfers.h"

namespace reknit::engine::eval {
namespace {

/// Everything goes to the default stream, which keeps it in order. A kernel's own failure surfaces
/// at the next copy, so no result comes back unchecked.
class RuntimeGpu final : public Gpu {
 public:
  std::byte* reserve(std::size_t size) override {
    check_status(std::exchange(release_status_, cudaSuccess), "cudaFree");
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, size);
    if (is_out_of_memory(status)) return nullptr;
    check_status(status, "cudaMalloc");
    return static_cast<std::byte*>(memory);
  }

  void release(std::byte* memory) noexcept override {
    if (const cudaError_t status = cudaFree(memory); status != cudaSuccess)
      release_status_ = status;
  }

  void upload(std::byte* to, std::span<const std::byte> from) override {
    transfers_.upload(to, from);
  }

  void download(std::span<std::byte> to, const std::byte* from) override {
    transfers_.download(to, from);
  }

  void launch(const Task& task, Geometry geometry) override {
    check_status(launch_kernel(task, geometry), "launching a kernel");
  }

  void multiply(const ColumnMajorProduct& product) override { cublas_.multiply(product); }

 private:
  Cublas cublas_;
  Transfers transfers_;
  cudaError_t release_status_ = cudaSuccess;
};

}  // namespace

std::unique_ptr<Gpu> open_gpu() {
  int count = 0;
  check_status(cudaGetDeviceCount(&count), "looking for a GPU");
  if (count == 0) throw Error("cannot use CUDA: there is no GPU");
  check_status(load_kernels(), "loading the kernels");
  return std::make_unique<RuntimeGpu>();
}

}  // namespace reknit::engine::eval
