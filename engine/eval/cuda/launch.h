#pragma once

#include <cuda_runtime_api.h>

#include "engine/eval/cuda/threads.h"

// All that nvcc compiles.

namespace reknit::engine::eval {

/// Fails if the device can run neither the machine code nor the PTX of the kernels.
cudaError_t load_kernels();
cudaError_t launch_kernel(const Task& task, Geometry geometry);

}  // namespace reknit::engine::eval
