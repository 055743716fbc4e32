#pragma once

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include "reknit/error.h"

namespace reknit::engine::eval {

inline void check_status(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    throw Error(fmt::format("cannot use CUDA: {}: {}", call, cudaGetErrorString(status)));
  }
}

/// If so, it also clears the status, which a later launch would take for its own.
inline bool is_out_of_memory(cudaError_t status) {
  return status == cudaErrorMemoryAllocation && cudaGetLastError() == status;
}

}  // namespace reknit::engine::eval
