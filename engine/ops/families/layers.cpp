// Matrix products, normalizations, attention and quantization.

#include <algorithm>
#include <array>

#include "engine/ops/infer/layouts.h"

namespace reknit::engine::inferring {
namespace {

/// The dtype that all of a call's tensors share. Some kernels allow mixtures and others do not.
DType sole_dtype(Call& call) {
  const DType dtype = call.numeric(0).dtype;
  for (const Datum& argument : call.arguments()) {
    if (argument.is_tensor())
      assume(call.operand(argument).dtype == dtype, "all tensor operands have the input's dtype");
  }
  assume(dtype != DType::Bool, "the operands are not bool");
  return dtype;
}

DType sole_floating_dtype(Call& call) {
  const DType dtype = sole_dtype(call);
  assume(is_floating(dtype), "the operands have a floating dtype");
  return dtype;
}

/// The shape of `matmul`. A vector counts as a matrix whose added dimension then goes.
Sizes product_shape(Shape left, Shape right) {
  require(!left.empty() && !right.empty());
  const auto batch_of = [](Shape sizes) {
    return sizes.first(std::max<std::size_t>(sizes.size(), 2) - 2);
  };
  require(equal(left.back(), right[batch_of(right).size()]));
  Sizes shape = copy_of(batch_of(left));
  broadcast_into(shape, batch_of(right));
  if (left.size() > 1) shape.push_back(left[left.size() - 2]);
  if (right.size() > 1) shape.push_back(right.back());
  return shape;
}

void infer_matmul(Call& call) {
  const Type& left = call.tensor(0);
  const Type& right = call.tensor(1);
  const Sizes shape = product_shape(left.sizes, right.sizes);
  // This product may be computed transposed, which shows in strides that are never stepped along.
  if (left.rank() == 2 && right.rank() > 2) {
    call.assume_for_strides(
        left.sizes[0] != 1 && shape.back() != 1 && product_of(shape_of(shape)) != 0,
        "a matrix times a batch gives a result that is not empty and has several rows and columns");
  }
  call.contiguous(sole_dtype(call), shape);
}

template <std::size_t LeftRank, std::size_t RightRank>
Sizes strict_product_shape(Call& call, std::size_t position) {
  const Type& left = call.tensor(position);
  const Type& right = call.tensor(position + 1);
  require(left.rank() == LeftRank && right.rank() == RightRank);
  if (LeftRank == 3) require(equal(left.sizes[0], right.sizes[0]));
  return product_shape(left.sizes, right.sizes);
}

template <std::size_t LeftRank, std::size_t RightRank>
void infer_product(Call& call) {
  call.contiguous(sole_dtype(call), strict_product_shape<LeftRank, RightRank>(call, 0));
}

template <std::size_t Rank>
void infer_added_product(Call& call) {
  const Sizes shape = strict_product_shape<Rank, Rank>(call, 1);
  const Type& self = call.tensor(0);
  require_broadcasts_to(self.sizes, shape_of(shape));
  assume(!call.in_place() || !repeats_elements(self),
         "the tensor that is written in place repeats no element");
  call.contiguous(sole_dtype(call), shape);
}

void infer_linear(Call& call) {
  const Type& weight = call.tensor(1);
  assume(weight.rank() == 2, "the weight is a matrix");
  const Sizes shape =
      product_shape(call.tensor(0).sizes, std::array{weight.sizes[1], weight.sizes[0]});
  if (const Type* bias = call.optional_tensor(2)) {
    assume(bias->rank() == 1 && bias->sizes[0] == shape.back(),
           "the bias is a vector with one element for each output feature");
  }
  call.contiguous(sole_dtype(call), shape);
}

/// Checks the weights and statistics among `count` arguments.
void assume_shaped(Call& call, std::size_t first, std::size_t count, Shape shape) {
  for (const Datum& argument : call.arguments().subspan(first, count)) {
    if (argument.is_tensor()) {
      assume(std::ranges::equal(argument.type().sizes, shape),
             "the weights and statistics have the shape of what is normalized");
    }
  }
}

MemoryFormat batch_norm_format(const Call& call, const Type& input) {
  const bool weights_packed = std::ranges::all_of(call.arguments().subspan(1), [](const Datum& x) {
    return !x.is_tensor() || is_packed(x.type());
  });
  for (const MemoryFormat format :
       {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast, MemoryFormat::ChannelsLast3d}) {
    if (weights_packed && is_packed(input, format)) return format;
  }
  return format_of(input);
}

void infer_batch_norm(Call& call) {
  const DType dtype = sole_floating_dtype(call);
  const Type& input = call.tensor(0);
  assume(input.rank() >= 2, "the input has at least two dimensions");
  assume(input.numel() != 0, "the input is not empty");
  const bool trains = Call::flag(call[Slot::Training]);
  assume(trains || (call[3].is_tensor() && call[4].is_tensor()),
         "running statistics are given outside training");
  const Shape channels = input.sizes.subspan(1, 1);
  assume_shaped(call, 1, 4, channels);
  call.fresh(dtype, formatted(input.sizes, batch_norm_format(call, input)));
  if (call.op().returns.size() == 1) return;
  // Other devices save their statistics in other shapes and dtypes.
  assume(input.device.is_cpu(), "the input is on the CPU");
  for (int i = 0; i < 2; ++i) call.contiguous(dtype, Sizes{trains ? channels[0] : 0});
}

void add_statistics(Call& call, const Type& input, const Sizes& shape) {
  if (call.op().returns.size() == 1) return;
  assume(input.device.is_cpu() || element_size(input.dtype) >= 4,
         "an input of less than 32 bits is on the CPU");
  for (int i = 0; i < 2; ++i) call.contiguous(input.dtype, shape);
}

/// It is made of pointwise ops, whose layout and promotion are simple only for plain operands.
void infer_rms_norm(Call& call) {
  const Type& input = call.tensor(0);
  assume(is_floating(input.dtype), "the input has a floating dtype");
  assume(is_ordinary(input.dtype),
         "the input does not have a complex, float8 or other unusual dtype");
  assume(is_pristine(input), "the input is contiguous, with the strides of a new tensor");
  assume(call[2].is_none() || (call.tensor(2).dtype == input.dtype && is_pristine(call.tensor(2))),
         "the weight is contiguous and has the input's dtype");
  const Sizes normalized = call.sizes(1);
  require(!normalized.empty() && normalized.size() <= input.rank());
  require_same_shape(input.sizes.last(normalized.size()), shape_of(normalized));
  assume_shaped(call, 2, 1, shape_of(normalized));
  call.contiguous(input.dtype, input.sizes);
}

void infer_layer_norm(Call& call) {
  const DType dtype = sole_floating_dtype(call);
  const Type& input = call.tensor(0);
  const Sizes normalized = call.sizes(1);
  require(!normalized.empty() && normalized.size() <= input.rank());
  require_same_shape(input.sizes.last(normalized.size()), shape_of(normalized));
  assume_shaped(call, 2, 2, shape_of(normalized));
  call.contiguous(dtype, input.sizes);
  Sizes statistics = copy_of(input.sizes.first(input.rank() - normalized.size()));
  statistics.resize(input.rank(), Size(1));
  add_statistics(call, input, statistics);
}

void add_group_normalized(Call& call, Size groups, std::size_t weight) {
  const DType dtype = sole_floating_dtype(call);
  const Type& input = call.tensor(0);
  assume(input.rank() >= 2, "the input has at least two dimensions");
  assume(input.numel() != 0, "the input is not empty");

  require(less(0, groups) & equal(modulo(input.sizes[1], groups), 0));
  assume_shaped(call, weight, 2, input.sizes.subspan(1, 1));
  const MemoryFormat format = format_of(input);
  assume(format == MemoryFormat::Contiguous || input.device.is_cpu(),
         "a channels-last input is on the CPU");
  assume(call.op().returns.size() == 1 || is_packed(input, format),
         "the input is dense in its memory format");
  call.fresh(dtype, formatted(input.sizes, format));
  add_statistics(call, input, {input.sizes[0], groups});
}

void infer_group_norm(Call& call) { add_group_normalized(call, call.size(1), 2); }

void infer_native_group_norm(Call& call) {
  const Shape sizes = call.tensor(0).sizes;
  assume(sizes.size() >= 2 && sizes[0] == call.size(3) && sizes[1] == call.size(4) &&
             product_of(sizes.subspan(2)) == call.size(5),
         "`N`, `C` and `HxW` are the input's sizes");
  add_group_normalized(call, call.size(6), 1);
}

void infer_weight_norm(Call& call) {
  const DType dtype = sole_floating_dtype(call);
  const Type& direction = call.tensor(0);
  const Type& magnitude = call.tensor(1);
  const std::int64_t dim = call.integer(2);
  assume(dim >= 0 && dim < std::ssize(direction.sizes),
         "`dim` is one of the weight's dimensions, counted from the front");
  assume(is_pristine(direction), "`v` is contiguous, with the strides of a new tensor");
  assume(is_packed(magnitude), "`g` is contiguous");
  Sizes shape(direction.rank(), Size(1));
  shape[dim] = direction.sizes[dim];
  assume_shaped(call, 1, 1, shape_of(shape));
  call.like(direction, dtype);
}

/// The fused kernel lays its result out like the query, and the spelled-out one contiguously.
void infer_attention(Call& call) {
  const Type& query = call.numeric(0);
  const Type& key = call.tensor(1);
  const Type& value = call.tensor(2);
  const Type* mask = call.optional_tensor(3);
  const std::size_t rank = query.rank();
  assume(is_floating(query.dtype), "the query has a floating dtype");
  assume(rank >= 2 && key.rank() == rank && value.rank() == rank,
         "the query, the key and the value have one rank, of at least 2");
  assume(key.dtype == query.dtype && value.dtype == query.dtype,
         "the key and the value have the query's dtype");
  assume(call[4].is_number() && call[4].to_double() == 0, "`dropout_p` is 0");
  assume(query.numel() != 0 && key.numel() != 0, "the query and the key are not empty");
  Sizes scores = copy_of(query.sizes);
  scores.back() = key.sizes[rank - 2];
  require(equal(key.sizes.back(), query.sizes.back()) &
          equal(value.sizes[rank - 2], scores.back()));
  const bool groups_heads = Call::flag(call[7]);
  assume(!groups_heads || rank > 2, "grouped attention has a dimension for the heads");
  for (const Shape other : {key.sizes, value.sizes}) {
    Sizes batch = copy_of(other.first(rank - 2));
    if (groups_heads) {
      const Size heads = query.sizes[rank - 3];
      require(less(0, batch.back()));
      require(equal(modulo(heads, std::exchange(batch.back(), heads)), 0));
    }
    assume(std::ranges::equal(batch, query.sizes.first(rank - 2),
                              [](Size size, Size whole) { return size == whole || size == 1; }),
           "the batch dimensions of the key and the value broadcast to the query's");
  }
  if (mask != nullptr) {
    assume(!Call::flag(call[5]), "attention with a mask is not causal too");
    assume(mask->dtype == DType::Bool || mask->dtype == query.dtype,
           "the mask is bool or has the query's dtype");
    assume(mask->rank() >= 2, "the mask has at least two dimensions");
    require_broadcasts_to(mask->sizes, shape_of(scores));
  }

  Sizes plain = copy_of(query.sizes);
  plain[rank - 2] = scores.back();
  if (groups_heads) plain[rank - 3] = key.sizes[rank - 3];
  const bool is_plain = query.device.is_cpu() && std::ranges::equal(key.sizes, plain) &&
                        std::ranges::equal(value.sizes, plain) &&
                        (mask == nullptr || mask->rank() == 2 || mask->rank() == rank);
  call.assume_for_strides(is_plain,
                          "attention runs on the CPU, with heads of one size, no broadcast batch, "
                          "and a mask of rank 2 or of the query's");
  if (!query.device.is_cpu() && value.sizes.back() == query.sizes.back())
    return add_patterned(call, query, query.dtype, MemoryFormat::Preserve);
  if (!is_plain) {
    scores.back() = value.sizes.back();
    return call.contiguous(query.dtype, scores);
  }
  const bool fused = (query.rank() == 3 || query.rank() == 4) && query.strides.back() == 1 &&
                     key.strides.back() == 1 && value.strides.back() == 1;
  // A mask that needs a gradient rules the fused kernel out. That depends on the grad mode at run
  // time, so what an archive records of it proves nothing.
  const bool is_certain = query.rank() == 4 && (mask == nullptr || mask->dtype == DType::Bool);
  call.assume_for_strides(!fused || is_certain || is_pristine(query),
                          "the query is contiguous, where it is open which kernel runs");
  add_patterned(call, query, query.dtype,
                fused ? MemoryFormat::Preserve : MemoryFormat::Contiguous);
}

/// Whether the scales and the zero points are vectors, which it then checks.
bool is_per_channel(Call& call, const Type& input) {
  if (!call.op().position_of("axis")) return false;
  require(input.rank() > 0);
  const Size channels = input.sizes[dim_of(call[3], input.rank())];
  for (const Type* vector : {&call.tensor(1), call.optional_tensor(2)}) {
    assume(vector == nullptr || (vector->rank() == 1 && proved(equal(vector->sizes[0], channels))),
           "each channel has one scale and one zero point");
  }
  return true;
}

/// Both directions are chains of pointwise ops, the first few of which settle the layout.
void add_requantized(Call& call, const Type& input, DType dtype) {
  const auto is_tiny = [](Size size) { return size == 0 || size == 1; };
  const bool has_tiny = std::ranges::any_of(input.sizes, is_tiny);
  if (is_per_channel(call, input)) {
    call.assume_for_strides(!has_tiny, "an input with channels has no size of 0 or 1");
  }
  if (is_pristine(input)) return call.like(input, dtype);
  assume(!has_tiny, "an input that is not contiguous has no size of 0 or 1");
  assume(!may_overlap(input), "the input's elements do not overlap");
  add_patterned(call, input, dtype);
}

template <std::size_t DTypeAt>
void infer_quantize(Call& call) {
  const Type& input = call.numeric(0);
  const Datum& stored = call[DTypeAt];
  assume(is_floating(input.dtype) && input.dtype != DType::Float64,
         "the input has a floating dtype other than float64");
  assume(stored.is(Datum::Kind::DType) && category(stored.as_dtype()) == Category::Integer,
         "the quantized dtype is an integer one");
  add_requantized(call, input, stored.as_dtype());
}

template <std::size_t DTypeAt>
void infer_dequantize(Call& call) {
  const Type& input = call.tensor(0);
  const Datum& wanted = call[DTypeAt + 1];
  assume(call[DTypeAt] == Datum::of(input.dtype), "`dtype` is the input's");
  assume(category(input.dtype) == Category::Integer, "the input has an integer dtype");
  assume(wanted.is_none() || wanted.is(Datum::Kind::DType), "`out_dtype` is a dtype or None");
  add_requantized(call, input, wanted.is_none() ? DType::Float32 : wanted.as_dtype());
}

}  // namespace

std::span<const OpRecord> layer_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"dot", infer_product<1, 1>, LayoutNeed::Nothing, Shapes{"k,k->"}},
      OpRecord{"mv", infer_product<2, 1>, LayoutNeed::Nothing, Shapes{"mk,k->m"}},
      OpRecord{"mm", Shapes{"mk,kn->mn"}},
      OpRecord{"mm.default", infer_product<2, 2>, LayoutNeed::Nothing},
      OpRecord{"bmm", Shapes{"bmk,bkn->bmn"}},
      OpRecord{"bmm.default", infer_product<3, 3>, LayoutNeed::Nothing},
      OpRecord{"addmm", AddsFirst, Shapes{"~mn,mk,kn->mn"}},
      OpRecord{"addmm.default", infer_added_product<2>, LayoutNeed::Nothing},
      OpRecord{"baddbmm", AddsFirst, Shapes{"~bmn,bmk,bkn->bmn"}},
      OpRecord{"baddbmm.default", infer_added_product<3>, LayoutNeed::Nothing},
      OpRecord{"matmul", infer_matmul, LayoutNeed::Nothing, Shapes{"*mk,*kn->*mn"}},
      OpRecord{"linear", infer_linear, LayoutNeed::Nothing, Shapes{"*k,nk,n->*n"}},
      OpRecord{"_native_batch_norm_legit", infer_batch_norm, LayoutRule::KeepsFormat},
      OpRecord{"_native_batch_norm_legit_no_training", infer_batch_norm, LayoutRule::KeepsFormat,
               Shapes{"bc*,c,c,c,c->bc*"}},
      OpRecord{"batch_norm native_batch_norm", infer_batch_norm, LayoutRule::KeepsFormat,
               UpdatesStatistics, Shapes{"bc*,c,c,c,c->bc*"}},
      OpRecord{"layer_norm native_layer_norm", infer_layer_norm, LayoutNeed::Nothing},
      OpRecord{"rms_norm", infer_rms_norm, Sharing::Never},
      OpRecord{"group_norm", infer_group_norm, Sharing::Never, Shapes{"bc*,,c,c->bc*"}},
      OpRecord{"native_group_norm", infer_native_group_norm, NeedsPacked, Shapes{"bc*,c,c->bc*"}},
      OpRecord{"_weight_norm", infer_weight_norm, NeedsPacked},
      OpRecord{"scaled_dot_product_attention", infer_attention, Sharing::Never, SavesResult,
               RandomInTraining, Shapes{"*le,*se,*se,ls->*le"}},
      OpRecord{"quantized_decomposed::quantize_per_tensor", infer_quantize<5>},
      OpRecord{"quantized_decomposed::dequantize_per_tensor", infer_dequantize<5>},
      OpRecord{"quantized_decomposed::dequantize_per_tensor.tensor", RoundsOnce, Grows},
      OpRecord{"quantized_decomposed::quantize_per_channel", infer_quantize<6>},
      OpRecord{"quantized_decomposed::dequantize_per_channel", infer_dequantize<6>, RoundsOnce,
               Grows},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
