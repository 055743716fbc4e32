#pragma once

#include <cublas_v2.h>

#include "engine/eval/cuda/gpu.h"

namespace reknit::engine::eval {

/// cuBLAS, loaded at run time so that the command starts without it, and starts quickly with it.
class Cublas {
 public:
  /// Throws Error with the reason.
  Cublas();
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas();

  void multiply(const ColumnMajorProduct& product) const;

 private:
  template <class Pointer>
  Pointer symbol(const char* name) const;
  void check(cublasStatus_t status, const char* call) const;

  void* library_;  // Stays loaded, because it registers work for the end of the process.
  decltype(&cublasGetStatusString) describe_;
  decltype(&cublasSgemmStridedBatched_64) multiply_floats_;
  decltype(&cublasDgemmStridedBatched_64) multiply_doubles_;
  decltype(&cublasDestroy_v2) destroy_;
  cublasHandle_t handle_ = nullptr;
};

}  // namespace reknit::engine::eval
