#include <algorithm>

#include "engine/eval/kernels/kernels.h"

// Views, copies and joins.

namespace reknit::engine::eval {
namespace {

/// For a call that PyTorch cannot answer with a view.
void copy_in_order(Call& call) {
  const Array self = call.self();
  if (self.sizes == call.sizes()) return copy_into(call.output(), self);
  call.give(reshaped(self, call.sizes()));
}

void only_a_view(Call& /*call*/) {
  refuse(EvalFailure::Kind::Unsupported, "it is not known to be a view");
}

void copy_source(Call& call) { copy_into(call.output(), call.array("src")); }

void cat(Call& call) {
  const Array out = call.output();
  if (out.numel() == 0) return;
  const int dim = out.axis(call.integer("dim"));
  std::int64_t start = 0;
  for (const Datum& operand : call["tensors"].items()) {
    const Array part = call.array(operand);
    if (part.numel() == 0) continue;
    copy_into(out.narrowed(dim, start, part.size(dim)), part);
    start += part.size(dim);
  }
  support_only(start == out.size(dim), "its shape is not as recorded");
}

void stack(Call& call) {
  const Array out = call.output();
  const int dim = out.axis(call.integer("dim"));
  const std::span<const Datum> operands = call["tensors"].items();
  support_only(std::ssize(operands) == out.size(dim), "its shape is not as recorded");
  for (std::int64_t i = 0; i < out.size(dim); ++i) {
    copy_into(out.selected(dim, i), call.array(operands[i]));
  }
}

/// `hstack` and its kin, which first give each operand the rank of the result.
template <int kDim>
void stack_along(Call& call) {
  const Array out = call.output();
  if (out.numel() == 0) return;
  const int dim = std::min(kDim, out.rank() - 1);
  const std::int64_t layer = out.numel() / out.size(dim);
  std::int64_t start = 0;
  for (const Datum& operand : call["tensors"].items()) {
    const Array part = call.array(operand);
    if (part.numel() == 0) continue;
    const Array place = out.narrowed(dim, start, part.numel() / layer);
    copy_into(place, reshaped(part, place.sizes));
    start += place.size(dim);
  }
  support_only(start == out.size(dim), "its shape is not as recorded");
}

/// `repeat` and `tile`
void repeat(Call& call) {
  Array source = call.self();
  Array out = call.output();
  while (source.rank() < out.rank()) source = source.unsqueezed(0);
  if (out.numel() == 0) return;
  for (int dim = out.rank() - 1; dim >= 0; --dim) {
    const std::int64_t size = std::max<std::int64_t>(source.size(dim), 1);
    out = out.unflattened(dim, {out.size(dim) / size, size});
    source = source.unsqueezed(dim);
  }
  copy_into(out, source);
}

void repeat_each(Call& call) {
  const Array source = call.has("dim") ? at_least_1d(call.self()) : flattened(call.self());
  const int dim = source.axis(call.integer("dim"));
  copy_into(call.output().unflattened(dim, {source.size(dim), call.integer("repeats")}),
            source.unsqueezed(dim + 1));
}

void flip(Call& call) {
  Array source = at_least_1d(call.self());
  for (const std::int64_t dim : call.integers("dims")) source = source.flipped(source.axis(dim));
  call.give(std::move(source));
}

Array rolled(const Array& source, int dim, std::int64_t shift) {
  const std::int64_t size = source.size(dim);
  const std::int64_t head = size == 0 ? 0 : ((shift % size) + size) % size;
  Array out = Array::empty(*source.machine, source.dtype, source.sizes);
  copy_into(out.narrowed(dim, 0, head), source.narrowed(dim, size - head, head));
  copy_into(out.narrowed(dim, head, size - head), source.narrowed(dim, 0, size - head));
  return out;
}

void roll(Call& call) {
  const Extents shifts = call.integers("shifts");
  Extents dims = call.integers("dims");
  Array result = dims.empty() ? flattened(call.self()) : call.self();
  if (dims.empty()) dims.push_back(0);
  require(shifts.size() == dims.size(), "there must be one shift for each dimension");
  for (std::size_t i = 0; i < dims.size(); ++i) {
    result = rolled(result, result.axis(dims[i]), shifts[i]);
  }
  result = reshaped(result, call.self().sizes);
  call.give(std::move(result));
}

/// A copy of the first operand as the result, for the kernel to overwrite in part. Where that keeps
/// the operand's gaps it keeps what is in them too, which `as_strided` can see.
Array output_from_self(Call& call) {
  const Array self = call.self();
  Array out = call.output();
  if (out.whole_buffer().numel() > out.numel()) {
    copy_into(out.whole_buffer(), self.whole_buffer().narrowed(0, 0, out.whole_buffer().numel()));
  }
  copy_into(out, self);
  return out;
}

void select_scatter(Call& call) {
  const Array out = output_from_self(call);
  copy_into(out.selected(out.axis(call.integer("dim")), call.integer("index")), call.array("src"));
}

void slice_scatter(Call& call) {
  const Array out = output_from_self(call);
  const int dim = out.axis(call.integer("dim"));
  const std::int64_t size = out.size(dim);
  const auto bound = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const std::int64_t start = bound(call.integer("start"));
  const std::int64_t extent = bound(call.integer("end", size)) - start;
  const std::int64_t step = call.integer("step");
  require(step > 0, "the step must be positive");
  const std::int64_t length = extent <= 0 ? 0 : ((extent - 1) / step) + 1;
  copy_into(out.narrowed(dim, start, length, step), call.array("src"));
}

Array joined_along(int dim, const Array& head, const Array& tail) {
  Extents sizes = head.sizes;
  sizes[dim] += tail.size(dim);
  Array out = Array::empty(*head.machine, common_dtype({&head, &tail}), sizes);
  copy_into(out.narrowed(dim, 0, head.size(dim)), head);
  copy_into(out.narrowed(dim, head.size(dim), tail.size(dim)), tail);
  return out;
}

void diff(Call& call) {
  Array result = call.self();
  const std::int64_t order = call.integer("n");
  if (order == 0) return call.give(result);
  const int dim = result.axis(call.integer("dim"));
  if (call.has("prepend")) {
    require(call.array("prepend").rank() == result.rank(), "the ranks differ");
    result = joined_along(dim, call.array("prepend"), result);
  }
  if (call.has("append")) result = joined_along(dim, result, call.array("append"));
  const Function minus = result.dtype == DType::Bool ? Function::NotEqual : Function::Subtract;
  for (std::int64_t round = 0; round < order && result.size(dim) > 0; ++round) {
    const std::int64_t length = result.size(dim) - 1;
    result = cast(map(minus, result.narrowed(dim, 1, length), result.narrowed(dim, 0, length)),
                  result.dtype);
  }
  call.give(std::move(result));
}

constexpr std::array kMovement = std::to_array<Kernel>({
    {"alias as_strided broadcast_to chunk detach diagonal expand expand_as lift_fresh "
     "movedim.int movedim.intlist mT narrow numpy_T permute select.int slice.Tensor split.Tensor "
     "split.sizes split_with_sizes squeeze squeeze.dim squeeze.dims swapaxes swapdims t "
     "tensor_split.indices tensor_split.sections transpose.int unbind.int unflatten.int unfold "
     "unsqueeze view view.dtype view_as _unsafe_view",
     only_a_view},
    {"moveaxis.int moveaxis.intlist", only_a_view},
    {"dsplit.array dsplit.int hsplit.array hsplit.int vsplit.array vsplit.int", only_a_view},
    {"clone contiguous flatten.using_ints lift_fresh_copy ravel reshape reshape_as _to_copy "
     "to.device to.dtype to.dtype_layout to.other type_as",
     copy_in_order},
    {"alpha_dropout dropout feature_alpha_dropout feature_dropout", copy_in_order},
    {"copy", copy_source},
    {"cat concat concatenate", cat},
    {"stack", stack},
    {"row_stack vstack", stack_along<0>},
    {"column_stack hstack", stack_along<1>},
    {"dstack", stack_along<2>},
    {"repeat tile", repeat},
    {"repeat_interleave.self_int", repeat_each},
    {"flip", flip},
    {"roll", roll},
    {"select_scatter", select_scatter},
    {"slice_scatter", slice_scatter},
    {"diff", diff},
});

}  // namespace

std::span<const Kernel> movement_kernels() { return kMovement; }

}  // namespace reknit::engine::eval
