#include <limits>

#include "engine/eval/kernels/kernels.h"

namespace reknit::engine::eval {
namespace {

using enum Function;

Array below_maximum(const Array& source, int dim) {
  return source - reduce(Max, source, only_dim(source, dim));
}

/// The kernel's function is Exp for `softmax` and Log for `log_softmax`.
void softmax_along(Call& call) {
  Array source = at_least_1d(call.self());
  if (call.has("dtype")) source = cast(source, call["dtype"].as_dtype());
  require(source.is_real() || source.numel() == 0, "it takes only floating-point tensors");
  const int dim = source.axis(call.integer("dim"));
  if (call.function() == Exp) return call.give(softmax(source, dim));
  const Array shifted = below_maximum(source, dim);
  call.give(shifted - map(Log, reduce(Add, map(Exp, shifted), only_dim(source, dim))));
}

struct Moments {
  Array mean;
  Array scale;  // One over the standard deviation.
};

Moments moments_of(const Array& source, DimSet dims, double epsilon) {
  Array center = mean(source, dims);
  const Array deviation = source - center;
  return {std::move(center), map(Rsqrt, mean(deviation * deviation, dims) + epsilon)};
}

/// Applies `weight` and `bias`, which `trailing` dimensions follow.
Array with_affine(const Call& call, Array normal, int trailing) {
  if (call.has("weight")) normal = normal * call.array("weight").followed_by(trailing);
  if (call.has("bias")) normal = normal + call.array("bias").followed_by(trailing);
  return normal;
}

void give_moments(Call& call, const Moments& moments) {
  for (const Array* moment : {&moments.mean, &moments.scale}) {
    if (!call.wants_more()) return;
    // In eval mode, batch norm on the CPU saves nothing.
    if (call.type().numel() == 0) {
      call.output();
    } else {
      call.give(*moment);
    }
  }
}

DimSet normalized_dims(const Call& call, const Array& source) {
  return dims_from(source,
                   source.rank() - static_cast<int>(call["normalized_shape"].items().size()));
}

void layer_norm(Call& call) {
  const Array source = widened_real(call.self());
  const DimSet dims = normalized_dims(call, source);
  support_only(reduced_count(source, dims) > 0, "it normalizes nothing");
  const Moments moments = moments_of(source, dims, call.real("eps"));
  call.give(with_affine(call, (source - moments.mean) * moments.scale, 0));
  give_moments(call, moments);
}

void rms_norm(Call& call) {
  const Array source = widened_real(call.self());
  const double epsilon = source.dtype == DType::Float64 ? std::numeric_limits<double>::epsilon()
                                                        : std::numeric_limits<float>::epsilon();
  const Array power = mean(source * source, normalized_dims(call, source));
  call.give(with_affine(call, source * map(Rsqrt, power + call.real("eps", epsilon)), 0));
}

void group_norm(Call& call) {
  const Array source = widened_real(call.self());
  const std::int64_t groups = call.integer("group", call.integer("num_groups"));
  require(groups > 0, "there must be a group");
  require(
      call.integer("N", source.size(0)) == source.size(0) &&
          call.integer("C", source.size(1)) == source.size(1) &&
          (!call.has("HxW") || call.integer("HxW") == reduced_count(source, dims_from(source, 2))),
      "the sizes do not fit the input");
  const Array grouped = source.unflattened(1, {groups, source.size(1) / groups});
  const DimSet dims = dims_from(grouped, 2);
  support_only(reduced_count(grouped, dims) > 0, "it normalizes nothing");
  const Moments moments = moments_of(grouped, dims, call.real("eps"));
  const Array normal = reshaped((grouped - moments.mean) * moments.scale, source.sizes);
  call.give(with_affine(call, normal, source.rank() - 2));
  give_moments(call, moments);
}

/// A call that would update its running statistics is impure, and never comes here.
void batch_norm(Call& call) {
  const Array source = widened_real(call.self());
  const int trailing = source.rank() - 2;
  const double epsilon = call.real("eps");
  const auto running = [&](std::string_view name) {
    require(call.has(name), "eval mode needs running statistics");
    return widened(call.array(name)).followed_by(trailing);
  };
  const Moments moments =
      call.flag("training")
          ? moments_of(source, dims_from(source, 0) & ~only_dim(source, 1), epsilon)
          : Moments{running("running_mean"), map(Rsqrt, running("running_var") + epsilon)};
  // One scale and one shift for each channel, as in PyTorch.
  Array scale = moments.scale;
  if (call.has("weight")) scale = scale * call.array("weight").followed_by(trailing);
  const Array bias = call.has("bias") ? call.array("bias").followed_by(trailing) : Array(0);
  map_into(call.output(), AddProduct, source.dtype, bias - moments.mean * scale, source, scale);
  give_moments(call, moments);
}

void weight_norm(Call& call) {
  const Array direction = widened_real(call.self());
  const std::int64_t dim = call.integer("dim");
  const DimSet dims = dims_from(direction, 0) & ~(dim == -1 ? 0 : only_dim(direction, dim));
  Array norm = map(Sqrt, reduce(Add, direction * direction, dims));
  call.give(direction * (call.array("g") / norm));
  if (call.wants_more()) call.give(std::move(norm));
}

constexpr std::array kNormalizations = std::to_array<Kernel>({
    {"_softmax softmax.int", softmax_along, Exp},
    {"_log_softmax log_softmax.int", softmax_along, Log},
    {"layer_norm native_layer_norm", layer_norm},
    {"rms_norm", rms_norm},
    {"group_norm native_group_norm", group_norm},
    {"batch_norm native_batch_norm _native_batch_norm_legit_no_training "
     "_native_batch_norm_legit.no_stats",
     batch_norm},
    {"_weight_norm _weight_norm_interface", weight_norm},
});

}  // namespace

Array softmax(const Array& source, int dim) {
  const Array weights = map(Function::Exp, below_maximum(source, dim));
  return weights / reduce(Function::Add, weights, only_dim(source, dim));
}

std::span<const Kernel> normalization_kernels() { return kNormalizations; }

}  // namespace reknit::engine::eval
