#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/eval/kernels/kernels.h"

namespace reknit::engine::eval {
namespace {

using enum Function;

/// The operand of a reduction, after its `dtype` argument, and the dimensions that go.
struct Reduced {
  explicit Reduced(const Call& call) : source(at_least_1d(call.self())) {
    if (call.has("dtype")) source = cast(source, call["dtype"].as_dtype());
    for (const std::int64_t dim : call.integers("dim")) {
      require((dims & only_dim(source, dim)) == 0, "a dimension is named twice");
      dims |= only_dim(source, dim);
    }
    if (dims == 0) dims = dims_from(source, 0);
  }

  std::int64_t count() const { return reduced_count(source, dims); }

  Array source;
  DimSet dims = 0;
};

void total(Call& call) {
  const Reduced input(call);
  call.give(reduce(call.function(), input.source, input.dims));
}

void average(Call& call) {
  const Reduced input(call);
  require(input.source.is_real(), "it takes only floating-point tensors");
  call.give(mean(input.source, input.dims));
}

void extreme(Call& call) {
  require(Reduced(call).count() > 0, "an empty dimension has no extreme");
  total(call);
}

/// `any` and `all`, for which an empty list of dimensions means none.
void quantify(Call& call) {
  const Reduced input(call);
  const bool reduces_nothing = call["dim"].is_list() && call["dim"].items().empty();
  call.give(reduce(call.function(), differs(input.source, 0), reduces_nothing ? 0 : input.dims) >
            0);
}

/// Of the first NaN, or else of the first extreme.
Array position_of_extreme(Function function, const Array& source, int dim) {
  const DimSet dims = only_dim(source, dim);
  const std::int64_t size = source.size(dim);
  require(size > 0, "an empty dimension has no extreme");
  const Array is_extreme = map(Or, equals(source, reduce(function, source, dims)), is_nan(source));
  const Array index = Array::count(*source.machine, {size}).followed_by(source.rank() - dim - 1);
  return reduce(Min, where(is_extreme, index, size), dims);
}

void arg_extreme(Call& call) {
  const Array source = call.has("dim") ? at_least_1d(call.self()) : flattened(call.self());
  require(source.dtype != DType::Bool, "it does not take bool");
  call.give(position_of_extreme(call.function(), source, source.axis(call.integer("dim"))));
}

void extreme_and_position(Call& call) {
  const Array source = at_least_1d(call.self());
  const int dim = source.axis(call.integer("dim"));
  Array positions = position_of_extreme(call.function(), source, dim);
  call.give(take_along(source, dim, positions));
  call.give(std::move(positions));
}

/// The kernel's function is applied to the variance.
void spread(Call& call) {
  const Reduced input(call);
  require(input.source.is_real(), "it takes only floating-point tensors");
  const Array source = cast(input.source, DType::Float64);
  Array center = mean(source, input.dims);
  const Array deviation = source - center;
  const double correction = call.real("correction", call.flag("unbiased", true) ? 1 : 0);
  const double freedom = std::max(0.0, static_cast<double>(input.count()) - correction);
  call.give(map(call.function(), reduce(Add, deviation * deviation, input.dims) / freedom));
  if (!call.wants_more()) return;
  // PyTorch's running mean keeps an infinity only if that comes last.
  support_only(!any(equals(map(Abs, center), std::numeric_limits<double>::infinity())),
               "a mean is infinite");
  call.give(std::move(center));
}

void vector_norm(Call& call) {
  const Reduced input(call);
  const Array magnitude = map(Abs, widened_real(input.source));
  const double order = call.real("ord");
  require(input.count() > 0 || (order >= 0 && std::isfinite(order)), "an empty norm has no value");
  if (order == 0) return call.give(reduce(Add, differs(magnitude, 0), input.dims));
  if (std::isinf(order)) return call.give(reduce(order > 0 ? Max : Min, magnitude, input.dims));
  if (order == 2) return call.give(map(Sqrt, reduce(Add, magnitude * magnitude, input.dims)));
  call.give(map(Pow, reduce(Add, map(Pow, magnitude, order), input.dims), 1 / order));
}

void running_total(Call& call) {
  const Array source = Reduced(call).source;
  require(call.dtype() != DType::Bool || call.self().rank() == 0, "it does not make bool");
  call.give(scan(call.function(), source, source.axis(call.integer("dim"))));
}

constexpr std::array kReductions = std::to_array<Kernel>({
    {"sum sum.dim_IntList", total, Add},
    {"prod prod.dim_int", total, Multiply},
    {"mean mean.dim", average},
    {"amin min", extreme, Min},
    {"amax max", extreme, Max},
    {"all all.dim all.dims", quantify, Min},
    {"any any.dim any.dims", quantify, Max},
    {"argmin", arg_extreme, Min},
    {"argmax", arg_extreme, Max},
    {"min.dim", extreme_and_position, Min},
    {"max.dim", extreme_and_position, Max},
    {"var var.dim var.correction var_mean.correction", spread, Copy},
    {"std std.dim std.correction", spread, Sqrt},
    {"linalg_vector_norm", vector_norm},
    {"cumsum", running_total, Add},
    {"cumprod", running_total, Multiply},
});

}  // namespace

Array mean(const Array& source, DimSet dims) {
  return reduce(Function::Add, source, dims) / reduced_count(source, dims);
}

std::span<const Kernel> reduction_kernels() { return kReductions; }

}  // namespace reknit::engine::eval
