// Ops that gather, scatter, repeat or rearrange elements.

#include <algorithm>
#include <array>
#include <vector>

#include "engine/ops/infer/layouts.h"

namespace reknit::engine::inferring {
namespace {

bool is_index_dtype(DType dtype) { return dtype == DType::Int64 || dtype == DType::Int32; }

void infer_embedding(Call& call) {
  const Type& weight = call.tensor(0);
  const Type& indices = call.tensor(1);
  require(weight.rank() == 2 && is_index_dtype(indices.dtype));
  Sizes shape = copy_of(indices.sizes);
  shape.push_back(weight.sizes[1]);
  call.contiguous(weight.dtype, shape);
}

void infer_index_select(Call& call) {
  const Type& self = call.tensor(0);
  const Type& indices = call.tensor(2);
  const std::size_t dim = dim_of(call[1], self.rank());
  require(indices.rank() <= 1 && is_index_dtype(indices.dtype));
  assume(self.rank() > 0, "the input has a dimension");
  assume(self.sizes[dim] != 0, "the indexed dimension is not empty");
  Sizes shape = copy_of(self.sizes);
  shape[dim] = indices.numel();
  call.contiguous(self.dtype, shape);
}

/// The indices of `gather` or `scatter`, which may be smaller than the tensor that they address.
const Type& checked_indices(Call& call, const Type& self) {
  const Type& indices = call.tensor(2);
  const std::size_t dim = dim_of(call[1], self.rank());
  assume(indices.rank() == self.rank(), "the index has the input's rank");
  assume(is_index_dtype(indices.dtype), "the index is int32 or int64");
  assume(indices.numel() != 0, "the index is not empty");
  for (std::size_t other = 0; other < self.rank(); ++other) {
    if (other != dim) require(!generally_less(self.sizes[other], indices.sizes[other]));
  }
  return indices;
}

void infer_gather(Call& call) {
  const Type& self = call.tensor(0);
  call.contiguous(self.dtype, checked_indices(call, self).sizes);
}

void infer_scatter(Call& call) {
  const Type& self = call.numeric(0);
  const Type& indices = checked_indices(call, self);
  if (call[3].is_tensor()) {
    const Type& source = call.tensor(3);
    require(source.dtype == self.dtype);
    assume(source.rank() == indices.rank(), "the source has the index's rank");
    for (std::size_t dim = 0; dim < source.rank(); ++dim) {
      require(!generally_less(source.sizes[dim], indices.sizes[dim]));
    }
  }
  call.contiguous(self.dtype, self.sizes);
}

/// What a list of index tensors, with None for the dimensions that stay, makes of a tensor.
// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates.
struct Indexing {
  std::vector<const Type*> indices;
  Sizes shape;             // To which the indices broadcast.
  std::size_t before = 0;  // How many dimensions of the result precede those of the indices.
  Geometry source;         // The tensor as the kernel sees it: it does not step along the indices.
};

Indexing indexing_of(const Type& self, const Datum& list) {
  const Arguments items = items_of(list);
  require(items.size() <= self.rank());
  Indexing indexing;
  bool adjacent = true;
  for (std::size_t dim = 0; dim < self.rank(); ++dim) {
    if (dim >= items.size() || items[dim].is_none()) {
      indexing.source.append(self.sizes[dim], self.strides[dim]);
      continue;
    }
    const Type& index = Call::type_of(items[dim]);
    // The result of a mask has a size that depends on data.
    assume(is_index_dtype(index.dtype), "the indices are int32 or int64, and not masks");
    assume(self.sizes[dim] != 0, "no indexed dimension is empty");
    assume(index.device == self.device || index.device.is_cpu(),
           "the indices are on the CPU or on the input's device");
    if (indexing.indices.empty()) indexing.before = dim;
    adjacent = adjacent && indexing.source.sizes.size() == indexing.before;
    broadcast_into(indexing.shape, index.sizes);
    indexing.indices.push_back(&index);
  }
  assume(!indexing.indices.empty(), "at least one index is a tensor");
  if (!adjacent) indexing.before = 0;
  auto& [sizes, strides, offset] = indexing.source;
  sizes.insert(sizes.nth(indexing.before), indexing.shape.begin(), indexing.shape.end());
  strides.insert(strides.nth(indexing.before), indexing.shape.size(), Size(0));
  return indexing;
}

/// An index, broadcast and then padded with dimensions of size 1 to the result's rank.
Geometry aligned_index(const Indexing& indexing, const Type& index) {
  Geometry geometry = expanded(index, shape_of(indexing.shape));
  if (index.dtype != DType::Int64) geometry = patterned_on(tensor_with(geometry));
  Sizes shape(indexing.source.sizes.size(), Size(1));
  std::ranges::copy(indexing.shape, shape.nth(indexing.before));
  return viewed(tensor_with(geometry), shape_of(shape));
}

void infer_index(Call& call) {
  const Type& self = call.tensor(0);
  const Indexing indexing = indexing_of(self, call[1]);
  std::vector<Geometry> geometries{indexing.source};
  for (const Type* index : indexing.indices) geometries.push_back(aligned_index(indexing, *index));
  std::vector<Type> tensors(geometries.size());
  std::vector<const Type*> operands;
  for (std::size_t i = 0; i < geometries.size(); ++i) {
    tensors[i] = tensor_with(geometries[i]);
    operands.push_back(&tensors[i]);
  }
  call.fresh(self.dtype, iterated(shape_of(indexing.source.sizes), operands));
}

void infer_index_put(Call& call) {
  const Type& self = call.numeric(0);
  const Type& values = Call::type_of(call[2]);
  require(values.dtype == self.dtype);
  require_broadcasts_to(values.sizes, shape_of(indexing_of(self, call[1]).source.sizes));
  if (call.in_place()) return call.overwritten();
  add_patterned(call, self, self.dtype);
}

void add_repeated(Call& call, const Type& self, Sizes shape) {
  require(shape.size() >= self.rank());
  for (const Size count : shape) require(at_most(0, count));
  const std::size_t added = shape.size() - self.rank();
  for (std::size_t dim = 0; dim < self.rank(); ++dim) shape[added + dim] *= self.sizes[dim];
  call.contiguous(self.dtype, shape);
}

void infer_repeat(Call& call) { add_repeated(call, call.tensor(0), call.sizes(1)); }

void infer_tile(Call& call) {
  const Type& self = call.tensor(0);
  Sizes counts = call.sizes(1);
  while (counts.size() < self.rank()) counts.insert(counts.begin(), Size(1));
  add_repeated(call, self, counts);
}

void infer_flip(Call& call) {
  const Type& self = call.tensor(0);
  dim_mask(call[1], self.rank());
  add_patterned(call, self, self.dtype);
}

void infer_roll(Call& call) {
  const Type& self = call.tensor(0);
  const Arguments dims = items_of(call[2]);
  assume(self.numel() != 0, "the input is not empty");
  assume(self.rank() > 0, "the input has a dimension");
  assume(is_pristine(self), "the input is contiguous, with the strides of a new tensor");
  require(items_of(call[1]).size() == std::max<std::size_t>(dims.size(), 1));
  for (const Datum& dim : dims) dim_of(dim, self.rank());
  call.like(self, self.dtype);
}

void infer_triangle(Call& call) {
  const Type& self = call.numeric(0);
  require(self.rank() >= 2);
  assume(!call.in_place() || !repeats_elements(self),
         "the tensor that is written in place repeats no element");
  call.contiguous(self.dtype, self.sizes);
}

/// `diff` joins its edges to the operand, and subtracts overlapping slices of that.
void infer_diff(Call& call) {
  const Type& self = call.numeric(0);
  require(self.rank() > 0);
  assume(call.size(1) == 1, "`n` is 1");
  const std::size_t dim = dim_of(call[2], self.rank());
  Geometry whole(self);
  for (const Type* edge : {call.optional_tensor(3), call.optional_tensor(4)}) {
    if (edge == nullptr) continue;
    require(edge->rank() == self.rank());
    Sizes shape = whole.sizes;
    shape[dim] = edge->sizes[dim];
    require_same_shape(edge->sizes, shape_of(shape));
    assume(edge->dtype == self.dtype, "what is prepended or appended has the input's dtype");
    assume(format_of(self) == MemoryFormat::Contiguous, "the input is not channels-last");
    shape[dim] += whole.sizes[dim];
    whole = formatted(shape_of(shape), MemoryFormat::Contiguous);
  }
  assume(proved(generally_less(0, whole.sizes[dim])), "the chosen dimension is not empty");
  whole.sizes[dim] = maximum(whole.sizes[dim] - 1, 0);
  const Type slice = tensor_with(whole);
  call.fresh(self.dtype, iterated(slice.sizes, std::array{&slice}));
}

}  // namespace

std::span<const OpRecord> indexing_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"embedding", infer_embedding, LayoutNeed::Nothing, RoundsOnce, Shapes{"ne,*->*e"}},
      OpRecord{"index_select", infer_index_select, LayoutNeed::Nothing, Role::Dim, MovesData},
      OpRecord{"gather", infer_gather, LayoutNeed::Nothing, Role::Dim, RoundsOnce},
      OpRecord{"scatter scatter_add", infer_scatter, LayoutNeed::Nothing, Role::Dim},
      OpRecord{"scatter.src scatter.value", RoundsOnce},
      OpRecord{"scatter_reduce", infer_scatter, LayoutNeed::Nothing, Role::Dim, SavesResult},
      OpRecord{"index", infer_index, RoundsOnce},
      OpRecord{"index_put", infer_index_put},
      OpRecord{"repeat", infer_repeat, LayoutNeed::Nothing, MovesData},
      OpRecord{"tile", infer_tile, LayoutNeed::Nothing, MovesData},
      OpRecord{"flip", infer_flip, Role::Dim, MovesData},
      OpRecord{"roll", infer_roll, MovesData},
      OpRecord{"tril triu", infer_triangle, LayoutNeed::Nothing, RoundsOnce},
      OpRecord{"diff", infer_diff, Role::Dim, Sharing::Unknown, ClampsSizes},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
