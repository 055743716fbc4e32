#include "engine/eval/cuda/launch.h"

namespace reknit::engine::eval {
namespace {

template <class T>
__global__ void __launch_bounds__(Geometry::kThreadsInBlock)
    kernel(const __grid_constant__ Task task, Geometry geometry) {
  run_thread<T>(task, geometry, static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x));
}

}  // namespace

cudaError_t load_kernels() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, kernel<float>);
}

cudaError_t launch_kernel(const Task& task, Geometry geometry) {
  auto* chosen = kernel<std::int64_t>;
  if (task.domain == Domain::Float) chosen = kernel<float>;
  if (task.domain == Domain::Double) chosen = kernel<double>;
  chosen<<<geometry.blocks, geometry.threads>>>(task, geometry);
  return cudaGetLastError();
}

}  // namespace reknit::engine::eval
