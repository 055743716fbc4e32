#include <algorithm>

#include "engine/eval/kernels/kernels.h"

// Padding and upsampling, which mostly pick source positions for one dimension at a time.

namespace reknit::engine::eval {
namespace {

using enum Function;

std::string_view padding_mode(const Call& call) {
  if (call.has("mode")) return call.text("mode");
  if (call.op().base.starts_with("reflection")) return "reflect";
  return call.op().base.starts_with("replication") ? "replicate" : "constant";
}

/// Maps positions that may lie outside a dimension into it.
Array folded_back(std::string_view mode, const Array& index, std::int64_t size) {
  if (mode == "replicate") return clamped(index, 0, size - 1);
  if (mode == "circular") return map(Remainder, index, size);
  require(mode == "reflect", "the padding mode is unknown");
  return (size - 1) - map(Abs, (size - 1) - map(Abs, index));
}

void pad(Call& call) {
  const std::string_view name = call.has("pad") ? "pad" : "padding";
  const int pairs = static_cast<int>(call.integers(name).size() / 2);
  const Extents amounts = call.integers(name, 2 * pairs, 0);
  Extents before;
  Extents after;
  for (std::size_t i = amounts.size(); i > 0; i -= 2) {
    before.push_back(amounts[i - 2]);
    after.push_back(amounts[i - 1]);
  }
  Array result = call.self();
  const std::string_view mode = padding_mode(call);
  if (mode == "constant") {
    const bool adds = std::ranges::any_of(amounts, [](std::int64_t amount) { return amount > 0; });
    const Array value = adds && call.has("value") ? call.scalar("value", result.dtype) : Array(0);
    return call.give(padded(result, before, after, value));
  }
  for (int i = 0; i < pairs; ++i) {
    support_only(mode != "circular" || std::min(before[i], after[i]) >= 0,
                 "a negative circular padding is not covered");
    const std::int64_t size = result.size(i - pairs);
    const Array index = Array::count(call.machine(), {before[i] + size + after[i]}) - before[i];
    result = take(result, i - pairs, folded_back(mode, index, size));
  }
  call.give(std::move(result));
}

/// One spatial dimension of an upsampling.
struct Resized {
  Resized(const Call& call, int spatial_dim)
      : dim(spatial_dim), from(call.self().size(dim)), to(call.sizes().at(dim)) {
    require(from > 0 && to > 0, "an image is empty");
    const bool is_last = dim == call.self().rank() - 1;
    const Datum factors = call["scale_factors"];
    if (factors.is_list()) {
      require(std::cmp_less(dim - 2, factors.items().size()), "a scale factor is missing");
      factor = factors.items()[dim - 2].to_double();
    } else {
      factor = call.real(is_last ? "scales_w" : "scales_h");
    }
  }

  /// The distance in the source between neighbouring results. Its rounding decides positions.
  Array step(Machine& machine, DType dtype) const {
    if (factor > 0) return filled(machine, dtype, {}, 1 / factor);
    return filled(machine, dtype, {}, from) / to;
  }

  int dim;
  std::int64_t from;
  std::int64_t to;
  double factor = 0;  // 0 if none is given.
};

void upsample_nearest(Call& call) {
  Array result = call.self();
  for (int dim = 2; dim < result.rank(); ++dim) {
    const Resized side(call, dim);
    // With such a factor PyTorch's kernels disagree, since only some take a short cut.
    const bool is_multiple = side.to == side.from || side.to == 2 * side.from;
    support_only(!is_multiple || side.factor <= 0 ||
                     side.factor * static_cast<double>(side.from) == static_cast<double>(side.to),
                 "its scale factor does not match its sizes");
    const Array index = Array::count(call.machine(), {side.to});
    const Array source = cast(index * side.step(call.machine(), DType::Float32), DType::Int64);
    result = take(result, dim, map(Min, source, side.from - 1));
  }
  call.give(std::move(result));
}

void upsample_linear(Call& call) {
  support_only(call.self().is_real(), "its rounding to integers is not covered");
  Array result = widened(call.self());
  for (int dim = result.rank() - 1; dim >= 2; --dim) {
    const Resized side(call, dim);
    const bool is_kept = side.from == side.to;
    support_only(!is_kept || side.factor <= 0 || side.factor == 1,
                 "its scale factor does not match its sizes");
    const Array index = cast(Array::count(call.machine(), {side.to}), result.dtype);
    const Array span = filled(call.machine(), result.dtype, {}, side.from - 1);
    const Array position =
        call.flag("align_corners")
            ? index * (span / std::max<std::int64_t>(side.to - 1, 1))
            : map(Max, (index + 0.5) * side.step(call.machine(), result.dtype) - 0.5, 0);
    const Array low = map(Min, cast(position, DType::Int64), side.from - 1);
    const Array share = clamped(position - low, 0, 1).followed_by(result.rank() - dim - 1);
    const Array high = is_kept ? low : map(Min, low + 1, side.from - 1);
    result = take(result, dim, low) * (1 - share) + take(result, dim, high) * share;
  }
  call.give(std::move(result));
}

constexpr std::array kResampling = std::to_array<Kernel>({
    {"pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
     "replication_pad2d replication_pad3d",
     pad},
    {"upsample_nearest1d.vec upsample_nearest2d.vec upsample_nearest3d.vec upsample_nearest2d",
     upsample_nearest},
    {"upsample_linear1d.vec upsample_bilinear2d.vec upsample_bilinear2d upsample_trilinear3d.vec",
     upsample_linear},
});

}  // namespace

Array padded(const Array& source, const Extents& before, const Extents& after, const Array& value) {
  const int count = static_cast<int>(before.size());
  Extents sizes = source.sizes;
  for (int i = 0; i < count; ++i) sizes[source.axis(i - count)] += before[i] + after[i];
  Array out = filled(*source.machine, source.dtype, sizes, value);
  Array from = source;
  Array to = out;
  for (int i = 0; i < count; ++i) {
    const std::int64_t cut = std::max<std::int64_t>(-before[i], 0);
    const std::int64_t kept = source.size(i - count) - cut + std::min<std::int64_t>(after[i], 0);
    from = from.narrowed(i - count, cut, kept);
    to = to.narrowed(i - count, before[i] + cut, kept);
  }
  copy_into(to, from);
  return out;
}

std::span<const Kernel> resampling_kernels() { return kResampling; }

}  // namespace reknit::engine::eval
