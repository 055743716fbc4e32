#include <algorithm>

#include "engine/eval/cpu/blocks.h"
#include "engine/eval/cpu/cpu_backend.h"
#include "engine/eval/cpu/parallel.h"

namespace reknit::engine::eval {
namespace {

/// Four blocks of doubles fit the first-level cache.
constexpr std::int64_t kBlockLanes = 512;
/// Roughly, in additions.
constexpr std::int64_t kCostOfAHardFunction = 16;

template <class T>
constexpr DType dtype_of() {
  if (std::is_integral_v<T>) return DType::Int64;
  return std::is_same_v<T, float> ? DType::Float32 : DType::Float64;
}

/// Takes blocks of lanes through all their steps.
template <class T>
class BlockRunner {
 public:
  explicit BlockRunner(const Task& task) : task_(task), axis_(task.axes[task.lane_axes - 1]) {}

  void run(const Places& first_lane, std::int64_t count) {
    count_ = count;
    if (task_.primitive == Primitive::Map) return map(first_lane);
    if (task_.primitive == Primitive::Gather) return gather(first_lane);
    T* totals = scratch_[0].data();
    std::fill_n(totals, count, task_.initial_total<T>());
    for (std::int64_t step = 0, steps = task_.steps(); step < steps; ++step) {
      const Places at = task_.advance(first_lane, task_.lane_axes, task_.rank, step);
      if (task_.primitive == Primitive::Scatter) {
        for (std::int64_t i = 0; i < count; ++i) task_.scatter<T>(Task::along(at, axis_, i));
        continue;
      }
      const T* a = read(1, at);
      compute_block(task_.function, {totals, totals, a, task_.arity > 2 ? read(2, at) : a, count});
      if (task_.primitive == Primitive::Scan) store_block(run_of(0, at), totals);
    }
    if (task_.primitive == Primitive::Reduce) store_block(run_of(0, first_lane), totals);
  }

 private:
  Run run_of(int operand, const Places& at) const {
    return {task_.operands[operand], at[operand], axis_.strides[operand], count_};
  }

  /// The operand's own memory, if that already is a block of T.
  T* in_place(int operand, const Places& at) const {
    const Run run = run_of(operand, at);
    const bool fits = run.operand.data && run.operand.dtype == dtype_of<T>() && run.stride == 1;
    return fits ? reinterpret_cast<T*>(run.operand.data) + run.place : nullptr;
  }

  const T* read(int operand, const Places& at) {
    if (const T* block = in_place(operand, at)) return block;
    load_block(run_of(operand, at), scratch_[operand].data());
    return scratch_[operand].data();
  }

  void map(const Places& at) {
    const T* a = read(1, at);
    if (task_.function == Function::Copy) return store_block(run_of(0, at), a);
    const T* b = task_.arity > 2 ? read(2, at) : a;
    const T* c = task_.arity > 3 ? read(3, at) : a;
    T* out = in_place(0, at);
    compute_block(task_.function, {out ? out : scratch_[0].data(), a, b, c, count_});
    if (!out) store_block(run_of(0, at), scratch_[0].data());
  }

  void gather(const Places& at) {
    const T* offsets = read(2, at);
    Run source = run_of(1, at);
    T* elements = scratch_[1].data();
    if (axis_.strides[2] == 0) {
      source.place += static_cast<std::int64_t>(offsets[0]);
      load_block(source, elements);
    } else {
      for (std::int64_t i = 0; i < count_; ++i, source.place += source.stride) {
        elements[i] = source.operand.load<T>(source.place + static_cast<std::int64_t>(offsets[i]));
      }
    }
    store_block(run_of(0, at), elements);
  }

  const Task& task_;
  const Axis& axis_;
  std::int64_t count_ = 0;
  alignas(64) std::array<std::array<T, kBlockLanes>, kMaxOperands> scratch_;
};

}  // namespace

void run_in_blocks(const Task& task, int threads) {
  const Axis& inner = task.axes[task.lane_axes - 1];
  const std::int64_t blocks_in_row = (inner.size + kBlockLanes - 1) / kBlockLanes;
  const auto run_blocks = [&](std::int64_t begin, std::int64_t end) {
    with_domain(task.domain, [&](auto zero) {
      BlockRunner<decltype(zero)> runner(task);
      for (std::int64_t block = begin; block < end; ++block) {
        const Places row = task.advance(task.origin, 0, task.lane_axes - 1, block / blocks_in_row);
        const std::int64_t first = block % blocks_in_row * kBlockLanes;
        runner.run(Task::along(row, inner, first), std::min(kBlockLanes, inner.size - first));
      }
    });
  };
  const bool is_simple = static_cast<int>(task.function) < kSimpleFunctions;
  parallel_for(threads, task.count(0, task.lane_axes - 1) * blocks_in_row,
               task.count(0, task.rank) * (is_simple ? 1 : kCostOfAHardFunction),
               std::cref(run_blocks));
}

}  // namespace reknit::engine::eval
