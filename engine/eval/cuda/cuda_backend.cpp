#include "engine/eval/cuda/cuda_backend.h"

namespace reknit::engine::eval {

Memory CudaBackend::allocate(std::size_t size) {
  return {planner_.take(size), [this, size](std::byte* start) { planner_.give_back(start, size); }};
}

Memory CudaBackend::upload(const std::shared_ptr<const Blob>& blob) {
  Memory memory = allocate(blob->size());
  gpu_->upload(memory.get(), blob->bytes());
  return memory;
}

std::shared_ptr<const Blob> CudaBackend::download(Memory memory, std::size_t size) {
  Memory host = allocate_host(size);
  gpu_->download({host.get(), size}, memory.get());
  return blob_over(std::move(host), size);
}

/// A row-major matrix is its transpose in column-major order, and (a @ b).T is b.T @ a.T.
void CudaBackend::multiply(const Product& product) {
  gpu_->multiply({.dtype = product.dtype,
                  .batch = product.batch,
                  .m = product.columns,
                  .n = product.rows,
                  .k = product.depth,
                  .a = product.b,
                  .b = product.a,
                  .c = product.out});
}

}  // namespace reknit::engine::eval
