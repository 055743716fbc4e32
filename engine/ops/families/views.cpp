#include <array>

#include "engine/ops/infer/layouts.h"

namespace reknit::engine::inferring {
namespace {

using Permutation = boost::container::small_vector<std::size_t, 6>;

void infer_alias(Call& call) {
  const Type& self = call.tensor(0);
  call.like(self, self.dtype);
}

void infer_detach(Call& call) {
  const Type& self = call.tensor(0);
  if (call.in_place()) return call.overwritten();
  call.like(self, self.dtype);
}

/// The shape in the second argument, which is a list or a tensor.
Sizes shape_argument(const Call& call) {
  return call[1].is_tensor() ? copy_of(Call::type_of(call[1]).sizes) : call.sizes(1);
}

void add_reshaped(Call& call, const Type& self, const Sizes& shape) {
  Geometry geometry(shape_of(shape), {});
  geometry.offset = self.offset;
  if (decided(view_strides(self, shape_of(shape), geometry.strides).generally,
              "it is known whether the input can be viewed in the new shape")) {
    return call.view(self, geometry);
  }
  call.contiguous(self.dtype, shape);
}

void infer_reshape(Call& call) {
  const Type& self = call.tensor(0);
  Sizes shape = shape_argument(call);
  require(complete_shape(shape, self.numel()));
  add_reshaped(call, self, shape);
}

void infer_view(Call& call) {
  const Type& self = call.tensor(0);
  Sizes shape = shape_argument(call);
  require(complete_shape(shape, self.numel()));
  if (call.op().is(Trait::ViewCopy)) return call.contiguous(self.dtype, shape);
  Geometry geometry(shape_of(shape), {});
  geometry.offset = self.offset;
  // The gate ends here whenever it finds that a `clone` must stay.
  if (!decided(view_strides(self, shape_of(shape), geometry.strides).always,
               "it is known whether the input can be viewed in the new shape"))
    return call.refuse();
  call.view(self, geometry);
}

void infer_flatten(Call& call) {
  const Type& self = call.tensor(0);
  const std::size_t first = dim_of(call[1], self.rank());
  const std::size_t last = dim_of(call[2], self.rank());
  require(first <= last);
  if (first == last && self.rank() > 0) return call.like(self, self.dtype);
  add_reshaped(call, self, flattened(self.sizes, first, last));
}

void infer_ravel(Call& call) {
  const Type& self = call.tensor(0);
  const Sizes shape{self.numel()};
  if (is_packed(self)) return call.view(self, viewed(self, shape_of(shape)));
  call.contiguous(self.dtype, shape);
}

void infer_unflatten(Call& call) {
  const Type& self = call.tensor(0);
  const std::size_t dim = dim_of(call[1], self.rank());
  Sizes parts = call.sizes(2);
  require(self.rank() > 0 && !parts.empty());
  require(complete_shape(parts, self.sizes[dim]));
  Sizes shape = copy_of(self.sizes);
  shape.insert(shape.erase(shape.nth(dim)), parts.begin(), parts.end());
  call.view(self, viewed(self, shape_of(shape)));
}

void infer_expand(Call& call) {
  const Type& self = call.tensor(0);
  call.view(self, expanded(self, shape_of(shape_argument(call))));
}

void add_permuted(Call& call, const Type& self, const Permutation& order) {
  Geometry geometry;
  geometry.offset = self.offset;
  for (std::size_t dim = 0; dim < self.rank(); ++dim) {
    geometry.append(self.sizes[order[dim]], self.strides[order[dim]]);
  }
  call.view(self, geometry);
}

void infer_permute(Call& call) {
  const Type& self = call.tensor(0);
  require(items_of(call[1]).size() == self.rank());
  dim_mask(call[1], self.rank());
  Permutation order;
  for (const Datum& dim : items_of(call[1])) order.push_back(dim_of(dim, self.rank()));
  add_permuted(call, self, order);
}

void add_transposed(Call& call, const Type& self, std::size_t a, std::size_t b) {
  if (a == b) return call.like(self, self.dtype);
  Geometry geometry(self);
  std::swap(geometry.sizes[a], geometry.sizes[b]);
  std::swap(geometry.strides[a], geometry.strides[b]);
  call.view(self, geometry);
}

void infer_transpose(Call& call) {
  const Type& self = call.tensor(0);
  add_transposed(call, self, dim_of(call[1], self.rank()), dim_of(call[2], self.rank()));
}

void infer_t(Call& call) {
  const Type& self = call.tensor(0);
  require(self.rank() <= 2);
  add_transposed(call, self, 0, self.rank() == 2 ? 1 : 0);
}

void infer_matrix_transpose(Call& call) {
  const Type& self = call.tensor(0);
  require(self.rank() != 1);
  if (self.rank() == 0) return call.like(self, self.dtype);
  add_transposed(call, self, self.rank() - 2, self.rank() - 1);
}

void infer_reversal(Call& call) {
  const Type& self = call.tensor(0);
  Permutation order;
  for (std::size_t dim = self.rank(); dim-- > 0;) order.push_back(dim);
  add_permuted(call, self, order);
}

void infer_movedim(Call& call) {
  const Type& self = call.tensor(0);
  const Arguments from = items_of(call[1]);
  const Arguments to = items_of(call[2]);
  require(from.size() == to.size());
  const std::uint64_t moved = dim_mask(call[1], self.rank());
  const std::uint64_t taken = dim_mask(call[2], self.rank());
  Permutation order(self.rank() + 1);
  for (std::size_t i = 0; i < from.size(); ++i) {
    order[dim_of(to[i], self.rank())] = dim_of(from[i], self.rank());
  }
  for (std::size_t dim = 0, next = 0; dim < self.rank(); ++dim) {
    if (has_dim(taken, dim)) continue;
    while (has_dim(moved, next)) ++next;
    order[dim] = next++;
  }
  add_permuted(call, self, order);
}

void infer_squeeze(Call& call) {
  const Type& self = call.tensor(0);
  const bool all = call.arguments().size() == 1;
  const std::uint64_t mask = all ? ~std::uint64_t{0} : dim_mask(call[1], self.rank());
  Geometry geometry;
  geometry.offset = self.offset;
  for (std::size_t dim = 0; dim < self.rank(); ++dim) {
    if (has_dim(mask, dim) &&
        decided(generally_equal(self.sizes[dim], 1), "it is known whether each squeezed size is 1"))
      continue;
    geometry.append(self.sizes[dim], self.strides[dim]);
  }
  call.view(self, geometry);
}

void infer_unsqueeze(Call& call) {
  const Type& self = call.tensor(0);
  call.view(self, unsqueezed(self, dim_of(call[1], self.rank() + 1)));
}

void infer_slice(Call& call) {
  const Type& self = call.tensor(0);
  call.view(self, sliced(call, self, 1));
}

void infer_select(Call& call) {
  const Type& self = call.tensor(0);
  call.view(self, selected(call, self, 1));
}

void infer_narrow(Call& call) {
  const Type& self = call.tensor(0);
  require(self.rank() > 0);
  const std::size_t dim = dim_of(call[1], self.rank());
  const Size start = wrap_index(call.size(2), self.sizes[dim]);
  const Size length = call.size(3);
  require(at_most(0, start) & at_most(0, length) & at_most(start + length, self.sizes[dim]));
  call.view(self, narrowed(self, dim, start, length));
}

void infer_diagonal(Call& call) {
  const Type& self = call.tensor(0);
  const Size shift = call.integer(1);
  const std::size_t rows = dim_of(call[2], self.rank());
  const std::size_t columns = dim_of(call[3], self.rank());
  require(rows != columns);
  const Size first_row = maximum(-shift, 0);
  const Size first_column = maximum(shift, 0);
  const Size length =
      maximum(minimum(self.sizes[rows] - first_row, self.sizes[columns] - first_column), 0);
  Geometry geometry;
  geometry.offset = self.offset;
  if (!decided(generally_equal(length, 0), "it is known whether the diagonal is empty")) {
    geometry.offset += (first_row * self.strides[rows]) + (first_column * self.strides[columns]);
  }
  for (std::size_t dim = 0; dim < self.rank(); ++dim) {
    if (dim != rows && dim != columns) geometry.append(self.sizes[dim], self.strides[dim]);
  }
  geometry.append(length, self.strides[rows] + self.strides[columns]);
  call.view(self, geometry);
}

void infer_unfold(Call& call) {
  const Type& self = call.tensor(0);
  const std::size_t dim = dim_of(call[1], self.rank());
  const Size window = call.size(2);
  const Size step = call.size(3);
  const Size size = self.rank() == 0 ? 1 : self.sizes[dim];
  require(at_most(0, window) & at_most(window, size) & less(0, step));
  Geometry geometry(self);
  geometry.append(window, self.rank() == 0 ? 1 : self.strides[dim]);
  if (self.rank() > 0) {
    geometry.sizes[dim] = floor_divide(size - window, step) + 1;
    geometry.strides[dim] *= step;
  }
  call.view(self, geometry);
}

/// A type does not say how long its storage is, so the view is taken to lie inside that.
void infer_as_strided(Call& call) {
  const Type& self = call.tensor(0);
  const Sizes sizes = call.sizes(1);
  Geometry geometry(shape_of(sizes), call.sizes(2));
  geometry.offset = call[3].is_none() ? self.offset : call.size(3);
  require(sizes.size() == geometry.strides.size());
  require(at_most(0, geometry.offset));
  for (std::size_t dim = 0; dim < sizes.size(); ++dim)
    require(at_most(0, sizes[dim]) & at_most(0, geometry.strides[dim]));
  call.view(self, geometry);
}

}  // namespace

std::span<const OpRecord> view_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"alias lift_fresh", infer_alias},
      OpRecord{"detach", infer_detach, Detaches},
      OpRecord{"detach_", SeesIdentity, Lacks{Reshaping}},
      OpRecord{"_unsafe_view", infer_view, Role::Shape, Sharing::Always, StrictView,
               CoreForm::View},
      OpRecord{"view", Role::Shape},
      OpRecord{"view.default", infer_view, StrictView},
      OpRecord{"view.dtype", SeesStorage},
      OpRecord{"view_as", infer_view, StrictView, CoreForm::View},
      OpRecord{"reshape", infer_reshape, Role::Shape, Sharing::IfViewable, MovesData,
               CoreForm::View},
      OpRecord{"reshape_as", infer_reshape, Sharing::IfViewableAs, MovesData, CoreForm::View},
      OpRecord{"flatten", Role::Dim, Sharing::IfFlattenable, MovesData, CoreForm::View},
      OpRecord{"flatten.using_ints", infer_flatten},
      OpRecord{"ravel", infer_ravel, Sharing::IfContiguous, MovesData},
      OpRecord{"unflatten", Role::Dim, Role::Shape, CoreForm::View},
      OpRecord{"unflatten.int", infer_unflatten},
      OpRecord{"broadcast_to expand", infer_expand, Role::Expanded},
      OpRecord{"expand_as", infer_expand},
      OpRecord{"permute", infer_permute, Role::Dim, Permutes},
      OpRecord{"swapaxes swapdims transpose", infer_transpose, Role::Dim, Permutes,
               CoreForm::SwapDims},
      OpRecord{"t", infer_t, Permutes, CoreForm::Flip},
      OpRecord{"mT", infer_matrix_transpose, Permutes},
      OpRecord{"numpy_T", infer_reversal, Permutes},
      OpRecord{"moveaxis movedim", infer_movedim, Role::Dim, Permutes, CoreForm::MoveDims},
      OpRecord{"squeeze", infer_squeeze, Role::Dim, Squeezes, CoreForm::View},
      OpRecord{"unsqueeze", infer_unsqueeze, Role::NewDim},
      OpRecord{"slice", infer_slice, Role::Dim, Role::Start, Role::End, ClampsSizes},
      OpRecord{"select", infer_select, Role::Dim, Role::Index},
      OpRecord{"narrow", Role::Dim, Role::Index, ClampsSizes},
      OpRecord{"narrow.Tensor", Lacks{ReadsNoData}},
      OpRecord{"narrow.default", infer_narrow},
      OpRecord{"diagonal", infer_diagonal, Role::Dim, ClampsSizes},
      OpRecord{"as_strided.default", infer_as_strided, NeedsPacked},
      OpRecord{"unfold", infer_unfold, Role::Dim},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
