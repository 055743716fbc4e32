#include "engine/eval/cpu/gemm.h"

#include <Eigen/Core>

namespace reknit::engine::eval::REKNIT_INSTRUCTIONS {
namespace {

template <class T>
void multiply_block(const Gemm<T>& block) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Rows = Eigen::OuterStride<>;
  const Eigen::Map<const Matrix, 0, Rows> a(block.a, block.rows, block.depth, Rows(block.depth));
  const Eigen::Map<const Matrix, 0, Rows> b(block.b, block.depth, block.columns,
                                            Rows(block.stride));
  Eigen::Map<Matrix, 0, Rows> out(block.out, block.rows, block.columns, Rows(block.stride));
  out.setZero();
  out.noalias() += a * b;
}

}  // namespace

void gemm(const Gemm<float>& block) { multiply_block(block); }
void gemm(const Gemm<double>& block) { multiply_block(block); }

}  // namespace reknit::engine::eval::REKNIT_INSTRUCTIONS
