#include "engine/eval/cuda/cublas.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "reknit/error.h"

namespace reknit::engine::eval {
namespace {

void* load_cublas() {
  const std::string name = fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR);
  // The toolkit's directory is often not one that the loader searches.
  for (const std::string& path : {name, REKNIT_CUDA_LIBRARY_DIR "/" + name}) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  throw Error(fmt::format("cannot use CUDA: {}", dlerror()));
}

template <class T, class Multiply>
cublasStatus_t call_gemm(Multiply multiply, cublasHandle_t handle, const ColumnMajorProduct& p) {
  const T one = 1;
  const T zero = 0;
  return multiply(handle, CUBLAS_OP_N, CUBLAS_OP_N, p.m, p.n, p.k, &one,
                  reinterpret_cast<const T*>(p.a), p.m, p.m * p.k, reinterpret_cast<const T*>(p.b),
                  p.k, p.k * p.n, &zero, reinterpret_cast<T*>(p.c), p.m, p.m * p.n, p.batch);
}

}  // namespace

template <class Pointer>
Pointer Cublas::symbol(const char* name) const {
  void* address = dlsym(library_, name);
  if (address == nullptr) throw Error(fmt::format("cannot use CUDA: cuBLAS lacks {}", name));
  return reinterpret_cast<Pointer>(address);
}

#define REKNIT_CUBLAS(name) symbol<decltype(&(name))>(#name)

Cublas::Cublas()
    : library_(load_cublas()),
      describe_(REKNIT_CUBLAS(cublasGetStatusString)),
      multiply_floats_(REKNIT_CUBLAS(cublasSgemmStridedBatched_64)),
      multiply_doubles_(REKNIT_CUBLAS(cublasDgemmStridedBatched_64)),
      destroy_(REKNIT_CUBLAS(cublasDestroy_v2)) {
  const auto set_mode = REKNIT_CUBLAS(cublasSetMathMode);
  check(REKNIT_CUBLAS(cublasCreate_v2)(&handle_), "cublasCreate");
  // This mode rules out TF32 and every other shortcut in precision.
  const cublasStatus_t status = set_mode(handle_, CUBLAS_PEDANTIC_MATH);
  if (status != CUBLAS_STATUS_SUCCESS) destroy_(handle_);
  check(status, "cublasSetMathMode");
}

#undef REKNIT_CUBLAS

/// Every result has been checked by now, so a failure here can harm none.
Cublas::~Cublas() { destroy_(handle_); }

void Cublas::multiply(const ColumnMajorProduct& product) const {
  check(product.dtype == DType::Float32 ? call_gemm<float>(multiply_floats_, handle_, product)
                                        : call_gemm<double>(multiply_doubles_, handle_, product),
        "cublasGemmStridedBatched");
}

void Cublas::check(cublasStatus_t status, const char* call) const {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Error(fmt::format("cannot use CUDA: {}: {}", call, describe_(status)));
  }
}

}  // namespace reknit::engine::eval
