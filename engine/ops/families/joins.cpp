// Ops that cut a tensor into a list, or join a list into a tensor.

#include <algorithm>
#include <array>

#include "engine/ops/infer/layouts.h"

namespace reknit::engine::inferring {
namespace {

/// Adds pieces of the first operand along its `dim` as results.
class Cutter {
 public:
  explicit Cutter(Call& call) : Cutter(call, call[Slot::Dim]) {}
  Cutter(Call& call, const Datum& dim)
      : call_(call), self_(call.tensor(0)), dim_(dim_of(dim, self_.rank())), piece_(self_) {
    require(self_.rank() > 0);
  }

  Size total() const { return self_.sizes[dim_]; }
  Size position() const { return position_; }

  /// How many results there are, which must be known and must fit in memory.
  static std::int64_t counted(Size count) {
    constexpr std::int64_t kMostPieces = std::int64_t{1} << 20;
    assume(count.is_static(), "the number of pieces is static");
    assume(count.value() <= kMostPieces, "there are at most 1048576 pieces");
    return count.value();
  }

  void take(Size length) { take_from(position_, length); }

  void take_from(Size start, Size length) {
    piece_.sizes[dim_] = length;
    emit(start);
    position_ = start + length;
  }

  void take_equal(Size length, std::int64_t count) {
    for (std::int64_t i = 1; i < count; ++i) take(length);
    take(total() - position_);
  }

  void take_rows() {
    piece_.remove(dim_);
    const std::int64_t count = counted(total());
    for (std::int64_t row = 0; row < count; ++row) emit(row);
  }

 private:
  void emit(Size start) {
    piece_.offset = self_.offset + (start * self_.strides[dim_]);
    call_.view(self_, piece_);
  }

  Call& call_;
  const Type& self_;
  std::size_t dim_;
  Geometry piece_;
  Size position_;
};

Size ceil_divide(Size a, Size b) { return floor_divide(a + b - 1, b); }

void cut_by_length(Cutter& cutter, Size length, Size likely_count) {
  const Size total = cutter.total();
  // Whole pieces of a symbolic length are counted without rounding.
  const bool is_even = !length.is_static() && length * likely_count == total;
  const Size count = is_even ? likely_count : maximum(ceil_divide(total, length), 1);
  cutter.take_equal(length, Cutter::counted(count));
}

void infer_split(Call& call) {
  Cutter cutter(call);
  if (call[1].is_list()) {
    for (const Datum& item : call[1].items()) {
      const Size length = integer_in(item);
      require(at_most(0, length));
      cutter.take(length);
    }
    return require(equal(cutter.position(), cutter.total()));
  }
  const Size length = call.size(1);
  require(at_most(0, length));
  if (length == 0) {
    require(equal(cutter.total(), 0));
    return cutter.take(0);
  }
  cut_by_length(cutter, length, floor_divide(cutter.total(), length));
}

void infer_chunk(Call& call) {
  Cutter cutter(call);
  const std::int64_t count = Cutter::counted(call.size(1));
  require(count > 0);
  if (cutter.total() == 0) return cutter.take_equal(0, count);
  cut_by_length(cutter, ceil_divide(cutter.total(), count), count);
}

void cut_into_sections(Cutter& cutter, const Call& call) {
  const Size total = cutter.total();
  if (call[1].is_list()) {
    Size start = 0;
    for (const Datum& index : call[1].items()) {
      const Size end = known(clamp_bound(index, total, total), "each cut is at an integer");
      cutter.take_from(start, maximum(end - start, 0));
      start = end;
    }
    return cutter.take_from(start, total - start);
  }
  const std::int64_t count = Cutter::counted(call.size(1));
  require(count > 0);
  for (std::int64_t i = 0; i < count; ++i) cutter.take(ceil_divide(total - i, count));
}

void infer_tensor_split(Call& call) {
  Cutter cutter(call);
  cut_into_sections(cutter, call);
}

/// `vsplit`, `hsplit` and `dsplit`. Only `hsplit` takes a vector.
template <std::size_t kDim>
void infer_axis_split(Call& call) {
  const std::size_t rank = call.tensor(0).rank();
  require(rank >= (kDim == 1 ? 1 : std::max<std::size_t>(kDim + 1, 2)));
  Cutter cutter(call, Datum::integer(static_cast<std::int64_t>(std::min(kDim, rank - 1))));
  if (!call[1].is_list()) {
    const std::int64_t count = Cutter::counted(call.size(1));
    require(count > 0);
    require(equal(floor_divide(cutter.total(), count) * count, cutter.total()));
  }
  cut_into_sections(cutter, call);
}

void infer_unbind(Call& call) { Cutter(call).take_rows(); }

/// The dtype and the memory format on which the operands of a join agree.
class Agreement {
 public:
  explicit Agreement(const Type& first) : dtype_(first.dtype) {}

  void add(DType dtype, const Type& layout) {
    if (dtype != dtype_) dtype_ = known(promote(dtype_, dtype), "the operands have a common dtype");
    if (format_ == MemoryFormat::Contiguous) return;
    const MemoryFormat format = format_of(layout);
    format_ =
        format_ == MemoryFormat::Preserve || format_ == format ? format : MemoryFormat::Contiguous;
  }

  DType dtype() const { return dtype_; }
  MemoryFormat format() const { return format_; }

 private:
  DType dtype_;
  MemoryFormat format_ = MemoryFormat::Preserve;
};

Arguments joined_operands(const Call& call) {
  assume(call[0].is_list(), "the tensors are given as a list");
  require(!call[0].items().empty());
  return call[0].items();
}

void infer_cat(Call& call) {
  const Arguments operands = joined_operands(call);
  Agreement agreement(Call::type_of(operands.front()));
  Sizes shape;
  Sizes dynamic_widths;
  std::size_t dim = 0;
  for (const Datum& item : operands) {
    const Type& operand = call.operand(item);
    require(operand.rank() > 0);
    agreement.add(operand.dtype, operand);
    if (is_legacy_empty(operand)) continue;
    if (shape.empty()) {
      dim = dim_of(call[1], operand.rank());
      shape.assign(operand.sizes.begin(), operand.sizes.end());
      continue;
    }
    require(operand.rank() == shape.size());
    if (const Size width = operand.sizes[dim]; width.is_static()) {
      shape[dim] += width;
    } else {
      dynamic_widths.push_back(width);
    }
    for (std::size_t other = 0; other < shape.size(); ++other) {
      if (other != dim) require(equal(operand.sizes[other], shape[other]));
    }
  }
  if (shape.empty()) return call.contiguous(agreement.dtype(), std::array{Size(0)});
  shape[dim] += sum_of(shape_of(dynamic_widths));
  call.fresh(agreement.dtype(), formatted(shape_of(shape), agreement.format()));
}

/// PyTorch concatenates and then views, unless the new dimension is the last.
void infer_stack(Call& call) {
  const Arguments operands = joined_operands(call);
  const Type& first = Call::type_of(operands.front());
  const std::size_t dim = dim_of(call[1], first.rank() + 1);
  const bool is_last = dim == first.rank();
  Agreement agreement(first);
  for (const Datum& item : operands) {
    const Type& operand = call.operand(item);
    require_same_shape(operand.sizes, first.sizes);
    if (is_last && agreement.format() != MemoryFormat::Contiguous) {
      agreement.add(operand.dtype, tensor_with(unsqueezed(operand, dim)));
    } else {
      agreement.add(operand.dtype, operand);
    }
  }
  const Size count = std::ssize(operands);
  Sizes joined = copy_of(first.sizes);
  Sizes shape = joined;
  shape.insert(shape.nth(dim), count);
  if (is_last || agreement.format() == MemoryFormat::Contiguous) {
    return call.fresh(agreement.dtype(), formatted(shape_of(shape), agreement.format()));
  }
  joined[dim] *= count;
  const Geometry concatenated = formatted(shape_of(joined), agreement.format());
  call.fresh(agreement.dtype(), viewed(tensor_with(concatenated), shape_of(shape)));
}

/// `hstack` and its kin pad each shape with ones up to `kRank`, and join along `kDim`. A vector
/// comes to lie along `kVectorDim`.
template <std::size_t kRank, std::size_t kVectorDim, std::size_t kDim>
void infer_axis_stack(Call& call) {
  const Arguments operands = joined_operands(call);
  Agreement agreement(Call::type_of(operands.front()));
  Sizes shape;
  for (const Datum& item : operands) {
    const Type& operand = call.operand(item);
    assume(kRank > 1 || !is_legacy_empty(operand), "no operand is an empty vector");
    agreement.add(operand.dtype, operand);
    Sizes own = copy_of(operand.sizes);
    if (own.size() == 1) own.insert(own.begin(), kVectorDim, Size(1));
    own.resize(std::max(own.size(), kRank), Size(1));
    if (shape.empty()) {
      shape = own;
      continue;
    }
    require(own.size() == shape.size());
    const std::size_t dim = std::min(kDim, shape.size() - 1);
    shape[dim] += own[dim];
    for (std::size_t other = 0; other < shape.size(); ++other) {
      if (other != dim) require(equal(own[other], shape[other]));
    }
  }
  call.fresh(agreement.dtype(), formatted(shape_of(shape), agreement.format()));
}

}  // namespace

std::span<const OpRecord> join_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"split", infer_split, Role::Dim, Splits, MultiView, ClampsSizes},
      OpRecord{"split_with_sizes", infer_split, Role::Dim, Splits, MultiView},
      OpRecord{"unsafe_split", infer_split, Role::Dim, Sharing::Always, ClampsSizes},
      OpRecord{"unsafe_split_with_sizes", infer_split, Role::Dim, Sharing::Always},
      OpRecord{"chunk", infer_chunk, Role::Dim, MultiView, ClampsSizes},
      OpRecord{"unsafe_chunk", infer_chunk, Role::Dim, Sharing::Always, ClampsSizes},
      OpRecord{"tensor_split", Role::Dim, ClampsSizes},
      OpRecord{"tensor_split.indices tensor_split.sections", infer_tensor_split},
      OpRecord{"tensor_split.tensor_indices_or_sections", Lacks{ReadsNoData}},
      OpRecord{"vsplit", infer_axis_split<0>, ClampsSizes},
      OpRecord{"hsplit", infer_axis_split<1>, ClampsSizes},
      OpRecord{"dsplit", infer_axis_split<2>, ClampsSizes},
      OpRecord{"unbind", infer_unbind, Role::Dim, MultiView},
      OpRecord{"cat concat concatenate", infer_cat, LayoutNeed::Format, Role::Dim},
      OpRecord{"cat.default concat.default concatenate.default stack.default", Join},
      OpRecord{"stack", infer_stack, Role::NewDim},
      OpRecord{"hstack", infer_axis_stack<1, 0, 1>, Sharing::Never},
      OpRecord{"row_stack vstack", infer_axis_stack<2, 1, 0>, Sharing::Never},
      OpRecord{"column_stack", infer_axis_stack<2, 0, 1>, Sharing::Never},
      OpRecord{"dstack", infer_axis_stack<3, 1, 2>, Sharing::Never},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
