// Reductions, scans and sorts.

#include <array>

#include "engine/ops/infer/layouts.h"

namespace reknit::engine::inferring {
namespace {

constexpr std::uint64_t kEveryDim = ~std::uint64_t{0};

/// No dimensions, or an empty list of them, mean all.
std::uint64_t reduced_dims(const Call& call, const Type& self) {
  const Datum dims = call[Slot::Dim];
  return dims.is_none() || items_of(dims).empty() ? kEveryDim : dim_mask(dims, self.rank());
}

Sizes reduced_shape(const Call& call, const Type& self, std::uint64_t dims) {
  const bool keeps = Call::flag(call[Slot::KeepDim]);
  Sizes shape;
  for (std::size_t dim = 0; dim < self.rank(); ++dim) {
    if (!has_dim(dims, dim)) {
      shape.push_back(self.sizes[dim]);
    } else if (keeps) {
      shape.push_back(1);
    }
  }
  return shape;
}

void add_reduced(Call& call, const Type& self, DType dtype) {
  assume(is_ordinary(dtype), "the result does not have a complex, float8 or other unusual dtype");
  call.contiguous(dtype, reduced_shape(call, self, reduced_dims(call, self)));
}

/// For reductions that have no identity.
void require_candidates(const Call& call, const Type& self) {
  const std::uint64_t dims = reduced_dims(call, self);
  for (std::size_t dim = 0; dim < self.rank(); ++dim) {
    if (has_dim(dims, dim)) require(generally_less(0, self.sizes[dim]));
  }
}

DType accumulated(const Call& call, const Type& self) {
  return call.dtype_or(is_floating(self.dtype) ? self.dtype : DType::Int64);
}

void infer_sum(Call& call) {
  const Type& self = call.numeric(0);
  add_reduced(call, self, accumulated(call, self));
}

void infer_mean(Call& call) {
  const Type& self = call.numeric(0);
  const DType dtype = call.dtype_or(self.dtype);
  add_reduced(call, self, dtype);
  require(is_floating(dtype));
}

template <int Results>
void infer_variance(Call& call) {
  const Type& self = call.numeric(0);
  require(is_floating(self.dtype));
  for (int i = 0; i < Results; ++i) add_reduced(call, self, self.dtype);
}

void infer_vector_norm(Call& call) {
  const Type& self = call.numeric(0);
  require(is_floating(self.dtype));
  assume(call.dtype_or(self.dtype) == self.dtype, "`dtype` is the input's");
  assume(self.numel() != 0, "the input is not empty");
  add_reduced(call, self, self.dtype);
}

void infer_logsumexp(Call& call) {
  const Type& self = call.numeric(0);
  assume(!items_of(call[1]).empty(), "the list of dimensions is not empty");
  add_reduced(call, self, as_floating(self.dtype));
}

/// `max` and `min` along a dimension give indices too.
void infer_extremum(Call& call) {
  const Type& self = call.numeric(0);
  require_candidates(call, self);
  add_reduced(call, self, self.dtype);
  if (call.op().returns.size() == 2) add_reduced(call, self, DType::Int64);
}

void infer_arg_extremum(Call& call) {
  const Type& self = call.numeric(0);
  assume(self.dtype != DType::Bool, "the input is not bool");
  require_candidates(call, self);
  add_reduced(call, self, DType::Int64);
}

/// Here an empty list of dimensions means none.
void infer_all_or_any(Call& call) {
  const Type& self = call.numeric(0);
  const Datum dims = call[Slot::Dim];
  const std::uint64_t mask = dims.is_none() ? kEveryDim : dim_mask(dims, self.rank());
  const DType dtype = self.dtype == DType::UInt8 ? DType::UInt8 : DType::Bool;
  assume(mask != 0 || is_pristine(self),
         "an input that is reduced over no dimension is contiguous");
  call.contiguous(dtype, reduced_shape(call, self, mask));
}

void infer_count(Call& call) { add_reduced(call, call.numeric(0), DType::Int64); }

/// The operand of an op that works along one dimension and keeps the shape.
const Type& scanned(Call& call) {
  const Type& self = call.numeric(0);
  dim_of(call[Slot::Dim], self.rank());
  return self;
}

void infer_scan(Call& call) {
  const Type& self = scanned(call);
  const DType dtype = call.in_place() ? self.dtype : accumulated(call, self);
  assume(dtype != DType::Bool, "the result is not bool");
  assume(is_ordinary(dtype), "the result does not have a complex, float8 or other unusual dtype");
  assume(call.dtype_or(dtype) == dtype, "`dtype` is that of the tensor that is written in place");
  call.contiguous(dtype, self.sizes);
}

void infer_running_extremum(Call& call) {
  const Type& self = scanned(call);
  call.contiguous(self.dtype, self.sizes);
  call.contiguous(DType::Int64, self.sizes);
}

void infer_softmax(Call& call) {
  const Type& self = scanned(call);
  const DType dtype = call.dtype_or(self.dtype);
  assume(is_floating(dtype), "the result has a floating dtype");
  assume(is_ordinary(dtype), "the result does not have a complex, float8 or other unusual dtype");
  call.contiguous(dtype, self.sizes);
}

void infer_softmax_kernel(Call& call) {
  assume(!Call::flag(call[2]), "`half_to_float` is false");  // Only CUDA widens the result.
  infer_softmax(call);
}

void infer_sort(Call& call) {
  const Type& self = scanned(call);
  if (call.op().returns.size() == 2) add_patterned(call, self, self.dtype);
  add_patterned(call, self, DType::Int64);
}

void infer_topk(Call& call) {
  const Type& self = call.numeric(0);
  assume(self.rank() > 0, "the input has a dimension");
  assume(self.dtype != DType::Bool, "the input is not bool");
  Sizes shape = copy_of(self.sizes);
  Size& size = shape[dim_of(call[2], self.rank())];
  require(at_most(0, call.size(1)) & at_most(call.size(1), size));
  size = call.size(1);
  call.contiguous(self.dtype, shape);
  call.contiguous(DType::Int64, shape);
}

}  // namespace

std::span<const OpRecord> reduction_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"prod", infer_sum, LayoutNeed::Nothing, Role::Dim, SavesResult},
      OpRecord{"sum", infer_sum, LayoutNeed::Nothing, Role::Dim},
      OpRecord{"mean", infer_mean, LayoutNeed::Nothing, Role::Dim},
      OpRecord{"std", infer_variance<1>, LayoutNeed::Nothing, Role::Dim, SavesResult},
      OpRecord{"var", infer_variance<1>, LayoutNeed::Nothing, Role::Dim},
      OpRecord{"std_mean", infer_variance<2>, LayoutNeed::Nothing, Role::Dim, SavesResult},
      OpRecord{"var_mean", infer_variance<2>, LayoutNeed::Nothing, Role::Dim},
      OpRecord{"linalg_vector_norm", infer_vector_norm, Role::Dim, SavesResult},
      OpRecord{"logsumexp", infer_logsumexp, Role::Dim, SavesResult},
      OpRecord{"amax amin", infer_extremum, LayoutNeed::Nothing, Role::Dim, SavesResult,
               RoundsOnce},
      OpRecord{"max min", Role::Dim, RoundsOnce},
      OpRecord{"max.default min.default", infer_extremum, LayoutNeed::Nothing, SavesResult},
      OpRecord{"max.dim min.dim", infer_extremum, LayoutNeed::Nothing},
      OpRecord{"argmax argmin", infer_arg_extremum, LayoutNeed::Nothing, Role::Dim},
      OpRecord{"all any", infer_all_or_any, Role::Dim},
      OpRecord{"count_nonzero", infer_count, Role::Dim},
      OpRecord{"cumprod", infer_scan, LayoutNeed::Nothing, Role::Dim, SavesResult},
      OpRecord{"cumsum", infer_scan, LayoutNeed::Nothing, Role::Dim},
      OpRecord{"cummax cummin", infer_running_extremum, LayoutNeed::Nothing, Role::Dim, RoundsOnce},
      OpRecord{"_safe_softmax", infer_softmax, Role::Dim, SavesResult},
      OpRecord{"log_softmax softmax", infer_softmax, LayoutNeed::Nothing, Role::Dim, SavesResult},
      OpRecord{"_log_softmax _softmax", infer_softmax_kernel, LayoutNeed::Nothing, Role::Dim,
               SavesResult},
      OpRecord{"argsort", infer_sort, Role::Dim, Sharing::Never},
      OpRecord{"sort", infer_sort, Role::Dim, RoundsOnce},
      OpRecord{"topk", infer_topk, LayoutNeed::Nothing, Role::Dim, RoundsOnce},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
