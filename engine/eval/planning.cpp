#include "engine/eval/planning.h"

#include <algorithm>
#include <cstdlib>

#include "engine/eval/eval_error.h"

namespace reknit::engine::eval {
namespace {

/// An expanded operand can ask for any amount of work in no memory.
constexpr std::int64_t kMaxWork = std::int64_t{1} << 36;

using Axes = boost::container::small_vector<Axis, 6>;

/// The stride of an operand along the dimension that is `back` from the last.
std::int64_t broadcast_stride(const Array& operand, std::size_t back, std::int64_t size) {
  if (back >= operand.sizes.size()) return 0;
  const std::size_t dim = operand.sizes.size() - 1 - back;
  if (operand.sizes[dim] == 1) return 0;
  require(operand.sizes[dim] == size, "the shapes do not broadcast");
  return operand.strides[dim];
}

bool continues(const Axis& outer, const Axis& inner) {
  return outer.strides == Task::along({}, inner, inner.size);
}

/// Appends axes to a task, merging those that every operand walks as one.
void append_merged(Task& task, const Axes& axes) {
  const int first = task.rank;
  for (const Axis& axis : axes) {
    if (task.rank > first && continues(task.axes[task.rank - 1], axis)) {
      Axis& last = task.axes[task.rank - 1];
      last = {last.size * axis.size, axis.strides};
    } else {
      support_only(task.rank < kMaxAxes, "it has too many dimensions");
      task.axes[task.rank++] = axis;
    }
  }
}

}  // namespace

void run_over(const Extents& sizes, const Recipe& recipe,
              const std::array<const Array*, kMaxOperands>& operands) {
  if (product_of(sizes) > kMaxWork) refuse(EvalFailure::Kind::TooLarge, "it has too many elements");
  Task task{.primitive = recipe.primitive,
            .function = recipe.function,
            .domain = recipe.domain,
            .arity = static_cast<int>(std::ranges::find(operands, nullptr) - operands.begin()),
            .initial = recipe.initial};  // NOLINT(*-invalid-enum-*): Operand sets its dtype.

  Axes lanes;
  Axes steps;
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    Axis axis{.size = sizes[dim]};
    for (int i = 0; i < task.arity; ++i) {
      axis.strides[i] = broadcast_stride(*operands[i], sizes.size() - 1 - dim, axis.size);
    }
    if (axis.size != 1) (contains(recipe.serial, dim) ? steps : lanes).push_back(axis);
  }
  std::ranges::sort(lanes, std::greater(), [](const Axis& x) { return std::abs(x.strides[0]); });
  append_merged(task, lanes);
  task.lane_axes = task.rank = std::max(task.rank, 1);  // An axis starts with size 1.
  append_merged(task, steps);
  if (task.lanes() == 0) return;

  for (int i = 0; i < task.arity; ++i) {
    const Array& array = *operands[i];
    require(array.sizes.size() <= sizes.size(), "the shapes do not broadcast");
    task.operands[i] = {array.buffer ? array.buffer->memory().get() : nullptr, array.dtype};
    task.origin[i] = array.offset;
  }
  assert(!operands[0]->buffer->is_borrowed());
  operands[0]->machine->backend.run(task);
}

}  // namespace reknit::engine::eval
