#include "engine/eval/cpu/cpu_backend.h"

#include <algorithm>
#include <cstring>

#include "engine/eval/cpu/gemm.h"
#include "engine/eval/cpu/parallel.h"

namespace reknit::engine::eval {
namespace {

/// Threads share a product in tiles of one size, so their number cannot change its rounding.
constexpr std::int64_t kProductTile = 512;
/// How many of a product's multiplications cost as much as one addition in memory.
constexpr std::int64_t kProductSpeed = 16;
/// Along a shorter axis, setting up a block costs more than running it.
constexpr std::int64_t kShortAxis = 8;

template <class T>
void best_gemm(const Gemm<T>& block) {
#ifdef REKNIT_AVX2_GEMM
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return avx2::gemm(block);
#endif
  portable::gemm(block);
}

template <class T>
void multiply_in_tiles(const Product& p, int threads) {
  const std::int64_t across = (p.columns + kProductTile - 1) / kProductTile;
  const std::int64_t tiles = (p.rows + kProductTile - 1) / kProductTile * across;
  const auto multiply = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t tile = begin; tile < end; ++tile) {
      const std::int64_t matrix = tile / tiles;
      const std::int64_t row = tile % tiles / across * kProductTile;
      const std::int64_t column = tile % across * kProductTile;
      const std::int64_t rows_before = (matrix * p.rows) + row;
      best_gemm<T>({.rows = std::min(kProductTile, p.rows - row),
                    .depth = p.depth,
                    .columns = std::min(kProductTile, p.columns - column),
                    .stride = p.columns,
                    .a = reinterpret_cast<const T*>(p.a) + (rows_before * p.depth),
                    .b = reinterpret_cast<const T*>(p.b) + (matrix * p.depth * p.columns) + column,
                    .out = reinterpret_cast<T*>(p.out) + (rows_before * p.columns) + column});
    }
  };
  parallel_for(threads, p.batch * tiles, p.batch * p.rows * p.columns / kProductSpeed * p.depth,
               std::cref(multiply));
}

}  // namespace

Memory CpuBackend::upload(const std::shared_ptr<const Blob>& blob) {
  const std::span<const std::byte> bytes = blob->bytes();
  if (!bytes.empty() && reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(double) == 0) {
    return {blob, const_cast<std::byte*>(bytes.data())};
  }
  Memory aligned = allocate(bytes.size());
  std::ranges::copy(bytes, aligned.get());
  return aligned;
}

void CpuBackend::read(const std::byte* from, std::span<std::byte> to) {
  std::memcpy(to.data(), from, to.size());
}

void CpuBackend::run(const Task& task) {
  if (run_as_move(task, threads_)) return;
  const int inner = task.lane_axes - 1;
  if (inner == 0 || task.axes[inner].size >= kShortAxis) return run_in_blocks(task, threads_);
  Task reordered = task;
  const std::span lanes(reordered.axes.data(), task.lane_axes);
  std::swap(*std::ranges::max_element(lanes, {}, &Axis::size), lanes.back());
  run_in_blocks(reordered, threads_);
}

void CpuBackend::multiply(const Product& product) {
  if (product.dtype == DType::Float32) {
    multiply_in_tiles<float>(product, threads_);
  } else {
    multiply_in_tiles<double>(product, threads_);
  }
}

}  // namespace reknit::engine::eval
