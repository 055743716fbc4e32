// Ops on the trailing, spatial dimensions of a tensor: convolutions, pools, pads and resamplings.

#include <array>
#include <cmath>

#include "engine/ops/infer/layouts.h"

namespace reknit::engine::inferring {
namespace {

/// How a kernel slides along one dimension.
struct Window {
  Size size;
  Size stride;
  Size padding;
  Size dilation;

  Size reach() const { return (dilation * (size - 1)) + 1; }

  void check() const {
    require(less(0, size) & less(0, stride) & at_most(0, padding) & less(0, dilation));
  }

  Size positions(Size input) const {
    const Size padded = input + (padding * 2);
    require(!generally_less(padded, reach()));
    return floor_divide(padded - reach(), stride) + 1;
  }
};

/// The positions of a convolution's arguments that follow the input, the weight and the bias.
struct ConvolutionForm {
  std::size_t rank = 0;  // Of a kernel; 0 if the weight says.
  std::size_t dilation = 0;
  std::size_t groups = 0;
  std::size_t output_padding = 0;
  bool transposed = false;
};

Sizes convolved_sizes(const Call& call, const ConvolutionForm& form, Shape input, Shape kernel) {
  const std::size_t rank = kernel.size();
  const bool named = call[4].is(Datum::Kind::String);
  const bool same = call[4] == Datum::string("same");
  require(!named || same || call[4] == Datum::string("valid"));
  const Sizes strides = call.sizes(3, rank);
  const Sizes paddings = named ? Sizes(rank) : call.sizes(4, rank);
  const Sizes dilations = call.sizes(form.dilation, rank);
  Sizes sizes;
  for (std::size_t i = 0; i < rank; ++i) {
    const Window window{kernel[i], strides[i], paddings[i], dilations[i]};
    window.check();
    if (same) {
      require(equal(window.stride, 1));
      sizes.push_back(input[i]);
    } else if (form.transposed) {
      const Size extra = call.sizes(form.output_padding, rank)[i];
      sizes.push_back(((input[i] - 1) * window.stride) + window.reach() + extra -
                      (window.padding * 2));
      assume(
          proved(at_most(0, extra) & less(extra, window.stride) & generally_less(0, sizes.back())),
          "the output padding is less than the stride and not negative, and the result is not "
          "empty");
    } else {
      sizes.push_back(window.positions(input[i]));
    }
  }
  return sizes;
}

/// Backends agree on channels-last only for the plainest images.
MemoryFormat convolved_format(const Call& call, const ConvolutionForm& form, const Type& input,
                              const Type& weight) {
  if (weight.rank() == 3) {
    // It runs on images of height 1, after the input has been made contiguous.
    const auto is_plain = [](const Type& type) {
      return format_of(tensor_with(unsqueezed(type, 2))) == MemoryFormat::Contiguous;
    };
    call.assume_for_strides(
        is_plain(weight) && (!is_packed(input) || is_plain(input)),
        "the operands of a convolution over one dimension are not channels-last");
    return MemoryFormat::Contiguous;
  }
  if (format_of(input) == MemoryFormat::Contiguous &&
      format_of(weight) == MemoryFormat::Contiguous) {
    return MemoryFormat::Contiguous;
  }
  call.assume_for_strides(weight.rank() == 4,
                          "a channels-last convolution has two spatial dimensions");
  call.assume_for_strides(input.dtype == DType::Float32, "a channels-last convolution is float32");
  call.assume_for_strides(!form.transposed || format_of(weight) == MemoryFormat::ChannelsLast,
                          "a channels-last transposed convolution has a channels-last weight");
  call.assume_for_strides(!call[4].is(Datum::Kind::String),
                          "the padding of a channels-last convolution is given in numbers");
  return weight.rank() == 4 ? MemoryFormat::ChannelsLast : format_of(weight);
}

void add_convolved(Call& call, const ConvolutionForm& form) {
  const Type& given = call.numeric(0);
  const Type& weight = call.tensor(1);
  const Type* bias = call.optional_tensor(2);
  assume(weight.rank() >= 3 && weight.rank() <= 5, "the weight has 3 to 5 dimensions");
  assume(is_floating(given.dtype), "the input has a floating dtype");
  assume(weight.dtype == given.dtype, "the weight has the input's dtype");
  assume(bias == nullptr || bias->dtype == given.dtype, "the bias has the input's dtype");
  assume(given.numel() != 0, "the input is not empty");
  assume(weight.numel() != 0, "the weight is not empty");
  assume(form.rank == 0 || weight.rank() == form.rank + 2,
         "the weight has two dimensions besides the spatial ones");
  const bool unbatched = form.rank != 0 && given.rank() == form.rank + 1;
  const Geometry batched = unbatched ? unsqueezed(given, 0) : Geometry(given);
  Type input = tensor_with(batched);
  input.dtype = given.dtype;
  require(input.rank() == weight.rank());

  const Size groups = call.size(form.groups);
  require(less(0, groups));
  require(equal(modulo(weight.sizes[0], groups), 0));
  Size reads = weight.sizes[1] * groups;
  Size makes = weight.sizes[0];
  if (form.transposed) std::swap(reads, makes);
  require(equal(input.sizes[1], reads));
  if (bias != nullptr) require_same_shape(bias->sizes, std::array{makes});

  Sizes shape = convolved_sizes(call, form, input.sizes.subspan(2), weight.sizes.subspan(2));
  shape.insert(shape.begin(), {input.sizes[0], makes});
  Geometry geometry = formatted(shape_of(shape), convolved_format(call, form, input, weight));
  if (unbatched) geometry.remove(0);
  call.fresh(given.dtype, geometry);
}

void infer_convolution(Call& call) {
  add_convolved(
      call, {.dilation = 5, .groups = 8, .output_padding = 7, .transposed = Call::flag(call[6])});
}

template <std::size_t Rank>
void infer_conv(Call& call) {
  add_convolved(call, {.rank = Rank, .dilation = 5, .groups = 6});
}

template <std::size_t Rank>
void infer_conv_transpose(Call& call) {
  add_convolved(
      call, {.rank = Rank, .dilation = 7, .groups = 6, .output_padding = 5, .transposed = true});
}

/// An image or a batch of them.
const Type& images(Call& call, std::size_t rank) {
  const Type& input = call.numeric(0);
  require(input.rank() == rank + 1 || input.rank() == rank + 2);
  assume(is_floating(input.dtype), "the input has a floating dtype");
  assume(input.numel() != 0, "the input is not empty");
  return input;
}

/// `input` with other sizes at its end, in its own format if it is a batch.
Geometry resampled(const Type& input, const Sizes& sizes) {
  Sizes shape = copy_of(input.sizes.first(input.rank() - sizes.size()));
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  const bool is_batch = input.rank() == sizes.size() + 2;
  assume(is_batch || format_of(input) == MemoryFormat::Contiguous,
         "an input without a batch dimension is not channels-last");
  return formatted(shape_of(shape), format_of(input));
}

Size pooled_size(const Window& window, Size input, bool rounds_up) {
  window.check();
  assume(proved(at_most(window.padding * 2, window.size)),
         "the padding is at most half of the window");
  if (!rounds_up) return window.positions(input);
  // The last window may hang over the end, but must start before the padding there.
  const Size size = window.positions(input + window.stride - 1);
  return minimum(size, floor_divide(input + window.padding - 1, window.stride) + 1);
}

template <bool Dilated>
void infer_pool2d(Call& call) {
  const Type& input = images(call, 2);
  const Sizes kernel = call.sizes(1, 2);
  const Sizes strides = items_of(call[2]).empty() ? kernel : call.sizes(2, 2);
  const Sizes paddings = call.sizes(3, 2);
  const Sizes dilations = Dilated ? call.sizes(4, 2) : Sizes{1, 1};
  Sizes sizes;
  for (std::size_t i = 0; i < 2; ++i) {
    sizes.push_back(pooled_size({kernel[i], strides[i], paddings[i], dilations[i]},
                                input.sizes.last(2)[i], Call::flag(call[Dilated ? 5 : 4])));
  }
  const Geometry geometry = resampled(input, sizes);
  call.fresh(input.dtype, geometry);
  if (call.op().returns.size() == 2) call.fresh(DType::Int64, geometry);
}

void add_resampled(Call& call, const Type& input, const Sizes& sizes) {
  for (const Size size : sizes) assume(proved(generally_less(0, size)), "the result is not empty");
  call.fresh(input.dtype, resampled(input, sizes));
}

void infer_adaptive_pool2d(Call& call) {
  assume(call.sizes(1).size() == 2, "the output size has two items");
  add_resampled(call, images(call, 2), call.sizes(1));
}

Size scaled(Size size, const Datum& factor) {
  assume(factor.is_number() && std::abs(factor.to_double()) < 1e6,
         "each scale factor is a literal number below a million");
  const double scale = factor.to_double();
  if (size.is_static() && scale != std::floor(scale)) {
    const double product = static_cast<double>(size.value()) * scale;
    assume(std::abs(product) < -static_cast<double>(Size::kMin), "the scaled size fits in a size");
    return static_cast<std::int64_t>(product);
  }
  assume(scale == std::floor(scale), "a dynamic size is scaled by a whole number");
  return size * static_cast<std::int64_t>(scale);
}

void infer_upsample2d(Call& call) {
  const Type& input = images(call, 2);
  require(input.rank() == 4);
  const Datum& factors = call.arguments().back();
  require(call[1].is_none() == factors.is_list());
  if (!factors.is_list()) return add_resampled(call, input, call.sizes(1, 2));
  require(factors.items().size() == 2);
  add_resampled(
      call, input,
      {scaled(input.sizes[2], factors.items()[0]), scaled(input.sizes[3], factors.items()[1])});
}

/// Amounts come in pairs, from the last dimension backwards. A negative one cuts.
void infer_constant_pad(Call& call) {
  const Type& self = call.numeric(0);
  const Sizes amounts = call.sizes(1);
  require(amounts.size() % 2 == 0 && amounts.size() / 2 <= self.rank());
  Geometry geometry(self);
  Truth grows = Truth::False;
  for (std::size_t i = 0; i < amounts.size(); i += 2) {
    Size& size = geometry.sizes[self.rank() - 1 - (i / 2)];
    require(!generally_less(size, -minimum(amounts[i], 0) - minimum(amounts[i + 1], 0)));
    size += amounts[i] + amounts[i + 1];
    grows = grows | less(0, amounts[i]) | less(0, amounts[i + 1]);
  }
  const MemoryFormat format = format_of(self);
  const bool either_way = grows == Truth::Unknown && is_pristine(self);
  if (either_way || decided(grows, "it is known whether any amount of padding is positive")) {
    return call.fresh(self.dtype, formatted(shape_of(geometry.sizes), format));
  }
  call.fresh(self.dtype, patterned_on(tensor_with(geometry)));
}

void add_edge_padded(Call& call, std::size_t rank, bool reflects) {
  const Type& input = images(call, rank);
  const Sizes amounts = call.sizes(1);
  assume(amounts.size() == 2 * rank, "there are two amounts for each padded dimension");
  Sizes sizes = copy_of(input.sizes.last(rank));
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    const std::size_t dim = rank - 1 - (i / 2);
    assume(proved(at_most(0, amounts[i])), "no amount of padding is negative");
    if (reflects) require(generally_less(amounts[i], input.sizes.last(rank)[dim]));
    sizes[dim] += amounts[i];
  }
  assume(format_of(input) == MemoryFormat::Contiguous || input.device.is_cpu(),
         "a channels-last input is on the CPU");
  add_resampled(call, input, sizes);
}

template <std::size_t Rank, bool Reflects>
void infer_edge_pad(Call& call) {
  add_edge_padded(call, Rank, Reflects);
}

void infer_pad(Call& call) {
  if (call[2] == Datum::string("constant")) return infer_constant_pad(call);
  const bool reflects = call[2] == Datum::string("reflect");
  const std::size_t rank = items_of(call[1]).size() / 2;
  assume(reflects || call[2] == Datum::string("replicate"),
         "the mode is constant, reflect or replicate");
  assume(call[3].is_none(), "only constant padding has a value");
  require(rank >= 1 && rank <= 3);
  add_edge_padded(call, rank, reflects);
}

}  // namespace

std::span<const OpRecord> window_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"convolution", infer_convolution, LayoutRule::Formatted},
      OpRecord{"conv1d", infer_conv<1>, Sharing::Never},
      OpRecord{"conv2d", infer_conv<2>, Sharing::Never, LayoutRule::Formatted},
      OpRecord{"conv3d", infer_conv<3>, Sharing::Never, LayoutRule::Formatted},
      OpRecord{"conv_transpose1d", infer_conv_transpose<1>, Sharing::Never, Transposed},
      OpRecord{"conv_transpose2d", infer_conv_transpose<2>, Sharing::Never, LayoutRule::Formatted,
               Transposed},
      OpRecord{"conv_transpose3d", infer_conv_transpose<3>, Sharing::Never, LayoutRule::Formatted,
               Transposed},
      OpRecord{"max_pool2d", infer_pool2d<true>, LayoutNeed::Format, Sharing::Never},
      OpRecord{"max_pool2d_with_indices", infer_pool2d<true>, LayoutNeed::Format},
      OpRecord{"avg_pool2d", infer_pool2d<false>, LayoutNeed::Format},
      OpRecord{"_adaptive_avg_pool2d", infer_adaptive_pool2d, LayoutNeed::Format},
      OpRecord{"adaptive_avg_pool2d", infer_adaptive_pool2d, LayoutNeed::Format, Sharing::Never},
      OpRecord{"upsample_bilinear2d", infer_upsample2d, LayoutNeed::Format, Sharing::Never},
      OpRecord{"upsample_nearest2d", infer_upsample2d, LayoutNeed::Format, Sharing::Never, Selects},
      OpRecord{"constant_pad_nd", infer_constant_pad, MovesData},
      OpRecord{"pad", infer_pad},
      OpRecord{"reflection_pad1d", infer_edge_pad<1, true>},
      OpRecord{"reflection_pad2d", infer_edge_pad<2, true>},
      OpRecord{"reflection_pad3d", infer_edge_pad<3, true>},
      OpRecord{"replication_pad1d", infer_edge_pad<1, false>},
      OpRecord{"replication_pad2d", infer_edge_pad<2, false>},
      OpRecord{"replication_pad3d", infer_edge_pad<3, false>},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
