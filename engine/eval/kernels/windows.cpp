#include <algorithm>
#include <limits>

#include "engine/eval/kernels/kernels.h"

// Convolution and pooling, as products and reductions over a view of all the windows.

namespace reknit::engine::eval {
namespace {

using enum Function;

Extents last_of(const Extents& sizes, int count) {
  require(count >= 1 && count <= std::ssize(sizes), "a tensor has too few dimensions");
  return {sizes.end() - count, sizes.end()};
}

Extents chained(Extents head, const Extents& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

/// How windows lie over the last dimensions of an image.
struct Sliding {
  Sliding(const Call& call, Extents window, Extents positions)
      : rank(static_cast<int>(window.size())),
        lengths(std::move(window)),
        counts(std::move(positions)),
        steps(call.integers("stride").empty() ? lengths : call.integers("stride", rank, 1)),
        dilations(call.integers("dilation", rank, 1)),
        before(call.text("padding").empty() ? call.integers("padding", rank, 0) : Extents(rank)) {
    for (int i = 0; i < rank; ++i) {
      // The odd element of such a padding goes after the image.
      if (call.text("padding") == "same")
        before[i] = product_of({lengths[i] - 1, dilations[i]}) / 2;
      require(steps[i] > 0 && dilations[i] > 0 && before[i] >= 0 && lengths[i] > 0 && counts[i] > 0,
              "a window, a stride or a padding is out of range");
    }
  }

  /// What must follow an image for the last window to fit.
  Extents after(const Extents& image) const {
    Extents extra(rank);
    for (int i = 0; i < rank; ++i) {
      const std::int64_t reach =
          product_of({counts[i] - 1, steps[i]}) + product_of({lengths[i] - 1, dilations[i]}) + 1;
      extra[i] = std::max<std::int64_t>(0, reach - before[i] - last_of(image, rank)[i]);
    }
    return extra;
  }

  /// From `[..., *padded image]` to `[..., *counts, *lengths]`.
  Array over_padded(Array image) const {
    for (int i = 0; i < rank; ++i) {
      image = image.windows(-rank, counts[i], steps[i], lengths[i], dilations[i]);
    }
    return image;
  }

  Array over(const Array& image, const Array& border) const {
    return over_padded(padded(image, before, after(image.sizes), border));
  }

  /// From `[..., *counts, *lengths]` to `[..., *lengths, *counts]`.
  Array window_first(Array windows) const {
    for (int i = 0; i < rank; ++i) windows = windows.moved(-1, -2 * rank);
    return windows;
  }

  DimSet window_dims(const Array& windows) const {
    return dims_from(windows, windows.rank() - rank);
  }

  int rank;
  Extents lengths;
  Extents counts;
  Extents steps;
  Extents dilations;
  Extents before;
};

/// The reverse of taking windows: adds `[batch, channels, *lengths, *counts]` up into images.
Array overlap_add(const Sliding& sliding, const Array& windows, const Extents& image) {
  Machine& machine = *windows.machine;
  const Extents planes{windows.size(0), windows.size(1)};
  const Array blank = Array::empty(machine, working_dtype(windows.dtype), chained(planes, image));
  copy_into(blank, 0);
  Array sum = padded(blank, sliding.before, sliding.after(image), 0);
  const Array places = sliding.window_first(
      sliding.over_padded(Array::count(machine, last_of(sum.sizes, sliding.rank))));
  const Array plane_starts =
      reshaped(sum, chained(planes, {product_of(last_of(sum.sizes, sliding.rank))}));
  scatter_into(plane_starts.pinned(2, places.sizes), places, windows, Add);
  for (int i = 0; i < sliding.rank; ++i) sum = sum.narrowed(2 + i, sliding.before[i], image[i]);
  return sum;
}

struct Convolution {
  Array input;  // With a batch dimension.
  Array weight;
  std::int64_t groups;
  Extents image;  // Of the result.

  int rank() const { return weight.rank() - 2; }
  Extents kernel() const { return last_of(weight.sizes, rank()); }
  /// `[groups, channels of a group, everything else]`
  Array weight_matrices() const {
    const std::int64_t rest = product_of(last_of(weight.sizes, rank() + 1));
    return reshaped(weight, {groups, weight.size(0) / groups, rest});
  }
};

Array convolve(const Call& call, const Convolution& c) {
  Sliding sliding(call, c.kernel(), c.image);
  const Array matrices = c.weight_matrices();
  const Array columns =
      reshaped(sliding.window_first(sliding.over(c.input, 0)),
               {c.input.size(0), c.groups, matrices.size(2), product_of(c.image)});
  return reshaped(matmul(matrices, columns), chained({c.input.size(0), c.weight.size(0)}, c.image));
}

Array convolve_transposed(const Call& call, const Convolution& c) {
  const Sliding sliding(call, c.kernel(), last_of(c.input.sizes, c.rank()));
  const Array matrices = c.weight_matrices().transposed();
  const Array pixels =
      reshaped(c.input, {c.input.size(0), c.groups, matrices.size(2), product_of(sliding.counts)});
  const Extents planes{c.input.size(0), c.weight.size(1) * c.groups};
  const Extents sizes = chained(chained(planes, sliding.lengths), sliding.counts);
  return overlap_add(sliding, reshaped(matmul(matrices, pixels), sizes), c.image);
}

void convolution(Call& call) {
  const Array weight = call.array("weight");
  const Array input = call.self().rank() < weight.rank() ? call.self().unsqueezed(0) : call.self();
  const std::int64_t groups = call.integer("groups");
  require(groups > 0 && input.rank() == weight.rank(), "the weight does not fit the input");
  require(input.dtype == weight.dtype && input.dtype != DType::Bool, "the dtypes do not fit");
  support_only(input.size(1) > 0, "it has no input channel");
  const Convolution c{input, weight, groups, last_of(call.sizes(), weight.rank() - 2)};
  const bool is_transposed =
      call.flag("transposed") || call.op().base.starts_with("conv_transpose");
  Array sum = is_transposed ? convolve_transposed(call, c) : convolve(call, c);
  if (call.has("bias"))
    map_into(sum, Add, sum.dtype, sum, call.array("bias").followed_by(c.rank()));
  call.give(std::move(sum));
}

void col2im(Call& call) {
  const Array columns = call.self().rank() == 2 ? call.self().unsqueezed(0) : call.self();
  const Extents image = call.integers("output_size", 2, 0);
  Sliding sliding(call, call.integers("kernel_size", 2, 0), {1, 1});
  for (int i = 0; i < 2; ++i) {
    const std::int64_t reach = ((sliding.lengths[i] - 1) * sliding.dilations[i]) + 1;
    sliding.counts[i] = ((image[i] + (2 * sliding.before[i]) - reach) / sliding.steps[i]) + 1;
  }
  const std::int64_t channels = columns.size(1) / product_of(sliding.lengths);
  const Array windows =
      columns.unflattened(2, sliding.counts).unflattened(1, chained({channels}, sliding.lengths));
  call.give(overlap_add(sliding, windows, image));
}

/// The number in the op's name.
int pooled_rank(const Call& call) {
  const std::string& base = call.op().base;
  return base[base.find_first_of("123")] - '0';
}

Sliding pooling_windows(const Call& call) {
  const int rank = pooled_rank(call);
  return {call, call.integers("kernel_size", rank, 0), last_of(call.sizes(), rank)};
}

/// Takes the last NaN of a window, or else its first maximum.
void max_pool(Call& call) {
  const Array self = call.self();
  const Sliding sliding = pooling_windows(call);
  const Array lowest = self.is_real() ? Array(-std::numeric_limits<double>::infinity())
                                      : Array(std::numeric_limits<std::int64_t>::min());
  const Array windows = sliding.over(widened(self), lowest);
  const DimSet dims = sliding.window_dims(windows);
  const Array maximum = reduce(Max, windows, dims);
  const Extents image = last_of(self.sizes, sliding.rank);
  const std::int64_t outside = product_of(image);
  const Array places = sliding.over(Array::count(call.machine(), image), outside);
  support_only(!any(equals(reduce(Min, places, sliding.window_dims(places)), outside)),
               "a window holds only padding");
  call.give(maximum);
  if (!call.wants_more()) return;
  call.give(where(is_nan(maximum), reduce(Max, where(is_nan(windows), places, 0), dims),
                  reduce(Min, where(equals(windows, maximum), places, outside), dims)));
}

void average_pool(Call& call) {
  const Array self = call.self();
  const Sliding sliding = pooling_windows(call);
  const auto window_sums = [&](const Array& windows) {
    return reduce(Add, windows, sliding.window_dims(windows));
  };
  Array divisor = call.integer("divisor_override");
  if (call.has("divisor_override")) {
    require(call.integer("divisor_override") != 0, "the divisor is 0");
  } else {
    // What the last window reaches beyond the padding never counts.
    const Array inside = filled(call.machine(), DType::Int64, last_of(self.sizes, sliding.rank), 1);
    const Array counted =
        padded(inside, sliding.before, sliding.before, call.flag("count_include_pad") ? 1 : 0);
    Sliding unpadded = sliding;
    unpadded.before.assign(sliding.rank, 0);
    divisor = window_sums(unpadded.over(counted, 0));
  }
  call.give(
      map(self.is_real() ? Divide : TruncDivide, window_sums(sliding.over(self, 0)), divisor));
}

/// Averages one dimension at a time, over windows that are made equally long by masking.
void adaptive_average_pool(Call& call) {
  Array result = widened_real(call.self());
  for (int dim = -pooled_rank(call); dim < 0; ++dim) {
    const std::int64_t size = result.size(dim);
    const std::int64_t count = last_of(call.sizes(), -dim).front();
    if (count == 0) return static_cast<void>(call.output());
    const Array edges = Array::count(call.machine(), {count, 1}) * size;
    const Array start = map(FloorDivide, edges, count);
    const Array end = map(FloorDivide, edges + (size + count - 1), count);
    const Array index = start + Array::count(call.machine(), {(size / count) + 2});
    const Array windows = take(result.moved(dim, -1), -1, map(Min, index, size - 1));
    const Array sums = reduce(Add, where(index < end, windows, 0), only_dim(windows, -1));
    result = (sums / (end - start)).selected(-1, 0).moved(-1, dim);
  }
  call.give(std::move(result));
}

constexpr std::array kWindows = std::to_array<Kernel>({
    {"convolution conv1d conv2d conv3d conv1d.padding conv2d.padding conv3d.padding "
     "conv_transpose1d conv_transpose2d.input conv_transpose3d.input",
     convolution},
    {"col2im", col2im},
    {"max_pool1d max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices", max_pool},
    {"avg_pool1d avg_pool2d avg_pool3d", average_pool},
    {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d "
     "_adaptive_avg_pool3d",
     adaptive_average_pool},
});

}  // namespace

std::span<const Kernel> window_kernels() { return kWindows; }

}  // namespace reknit::engine::eval
