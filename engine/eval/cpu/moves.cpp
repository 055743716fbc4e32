#include <algorithm>
#include <cstring>

#include "engine/eval/cpu/cpu_backend.h"
#include "engine/eval/cpu/parallel.h"

// Copies within one dtype: the joins and transposes of weights that most of folding consists of.

namespace reknit::engine::eval {
namespace {

constexpr std::int64_t kChunkBytes = std::int64_t{1} << 16;
constexpr std::int64_t kTile = 64;
/// A transposition with a shorter side is left to the general loops.
constexpr std::int64_t kMinTile = 8;

std::int64_t pieces(std::int64_t size, std::int64_t piece) { return (size + piece - 1) / piece; }

/// The last axis is dense in both operands.
void copy_rows(const Task& task, int threads) {
  const std::int64_t width = element_size(task.operands[0].dtype);
  const std::int64_t row_bytes = task.axes[task.rank - 1].size * width;
  const std::int64_t chunks = pieces(row_bytes, kChunkBytes);
  const auto copy = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t chunk = begin; chunk < end; ++chunk) {
      const Places row = task.advance(task.origin, 0, task.rank - 1, chunk / chunks);
      const std::int64_t first = chunk % chunks * kChunkBytes;
      std::memcpy(task.operands[0].data + (row[0] * width) + first,
                  task.operands[1].data + (row[1] * width) + first,
                  std::min(kChunkBytes, row_bytes - first));
    }
  };
  parallel_for(threads, task.count(0, task.rank - 1) * chunks, task.lanes(), std::cref(copy));
}

/// Goes through a buffer, because rows that lie a power of two apart evict each other.
template <class T>
void transpose_tile(const Task& task, const Places& at, std::int64_t rows, std::int64_t columns) {
  T* to = reinterpret_cast<T*>(task.operands[0].data) + at[0];
  const T* from = reinterpret_cast<const T*>(task.operands[1].data) + at[1];
  const std::int64_t to_stride = task.axes[task.rank - 2].strides[0];
  const std::int64_t from_stride = task.axes[task.rank - 1].strides[1];
  alignas(64) std::array<std::array<T, kTile>, kTile> tile;
  for (std::int64_t column = 0; column < columns; ++column) {
    std::copy_n(from + (column * from_stride), rows, tile[column].begin());
  }
  for (std::int64_t row = 0; row < rows; ++row, to += to_stride) {
    for (std::int64_t column = 0; column < columns; ++column) to[column] = tile[column][row];
  }
}

/// The last axis is dense in the target, and the one before it in the source.
void transpose(const Task& task, int threads) {
  const Axis& rows = task.axes[task.rank - 2];
  const Axis& columns = task.axes[task.rank - 1];
  const std::int64_t across = pieces(columns.size, kTile);
  const std::int64_t tiles = pieces(rows.size, kTile) * across;
  const auto copy = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t tile = begin; tile < end; ++tile) {
      const std::int64_t row = tile % tiles / across * kTile;
      const std::int64_t column = tile % across * kTile;
      const Places matrix = task.advance(task.origin, 0, task.rank - 2, tile / tiles);
      const Places at = Task::along(Task::along(matrix, rows, row), columns, column);
      const std::int64_t height = std::min(kTile, rows.size - row);
      const std::int64_t width = std::min(kTile, columns.size - column);
      switch (element_size(task.operands[0].dtype)) {
        case 1: transpose_tile<std::uint8_t>(task, at, height, width); break;
        case 2: transpose_tile<std::uint16_t>(task, at, height, width); break;
        case 4: transpose_tile<std::uint32_t>(task, at, height, width); break;
        default: transpose_tile<std::uint64_t>(task, at, height, width); break;
      }
    }
  };
  parallel_for(threads, task.count(0, task.rank - 2) * tiles, task.lanes(), std::cref(copy));
}

}  // namespace

bool run_as_move(const Task& task, int threads) {
  const Axis& last = task.axes[task.rank - 1];
  if (task.primitive != Primitive::Map || task.function != Function::Copy ||
      task.operands[0].dtype != task.operands[1].dtype || task.operands[1].data == nullptr ||
      last.strides[0] != 1) {
    return false;
  }
  if (last.strides[1] == 1) {
    copy_rows(task, threads);
    return true;
  }
  for (int axis = 0; axis < task.rank - 1 && last.size >= kMinTile; ++axis) {
    if (task.axes[axis].strides[1] != 1 || task.axes[axis].size < kMinTile) continue;
    Task reordered = task;
    std::swap(reordered.axes[axis], reordered.axes[task.rank - 2]);
    transpose(reordered, threads);
    return true;
  }
  return false;
}

}  // namespace reknit::engine::eval
