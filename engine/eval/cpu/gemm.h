#pragma once

#include <cstdint>

// gemm.cpp is compiled once for each of these namespaces, because Eigen chooses its instructions
// while it is preprocessed.

namespace reknit::engine::eval {

/// `out = a @ b` for row-major blocks. The rows of `b` and `out` are `stride` apart.
template <class T>
struct Gemm {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  std::int64_t stride;
  const T* a;
  const T* b;
  T* out;
};

namespace portable {
void gemm(const Gemm<float>& block);
void gemm(const Gemm<double>& block);
}  // namespace portable

namespace avx2 {
void gemm(const Gemm<float>& block);
void gemm(const Gemm<double>& block);
}  // namespace avx2

}  // namespace reknit::engine::eval
