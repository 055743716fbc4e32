#pragma once

#include <span>
#include <string_view>

#include "engine/definitions/definitions.h"
#include "engine/eval/kernels/call.h"

// Kernels lower ops to primitives. They check what they need to stay in bounds; the rest of what
// PyTorch checks is left to inference.

namespace reknit::engine::eval {

struct Kernel {
  /// Set apart by spaces. `aten.` and `.default` are left out.
  std::string_view ops;
  /// Not asked for a call that gives a view, since its inferred type says everything.
  void (*run)(Call&) = nullptr;
  Function function = Function::Copy;
};

std::span<const Kernel> activation_kernels();
std::span<const Kernel> arithmetic_kernels();
std::span<const Kernel> factory_kernels();
std::span<const Kernel> indexing_kernels();
std::span<const Kernel> movement_kernels();
std::span<const Kernel> normalization_kernels();
std::span<const Kernel> product_kernels();
std::span<const Kernel> reduction_kernels();
std::span<const Kernel> resampling_kernels();
std::span<const Kernel> scalar_kernels();
std::span<const Kernel> sorting_kernels();
std::span<const Kernel> window_kernels();

/// How an op is evaluated.
struct Route {
  const Kernel* kernel = nullptr;  // Null if there is none.
  const Op* op = nullptr;          // The op itself, or its functional or viewing twin.
  bool multiplies = false;         // Whether matrix products make up most of its work.
};

Route route_of(const Op& op);
/// Where there is no kernel, `op` is the one whose body computes it, or null.
Route route_of(const Op& op, const Definitions& definitions);

// What several families share.

/// Replaces a dimension by those of `index`. Refuses an index that is out of range.
Array take(const Array& source, int dim, const Array& index);
/// `torch.gather`, for an index that the other dimensions broadcast with.
Array take_along(const Array& source, int dim, const Array& index);
/// The row-major positions at which a mask is true.
Array positions_of(const Array& mask);
/// Adds `before` and `after` elements to each of the last dimensions, or cuts them if negative.
Array padded(const Array& source, const Extents& before, const Extents& after, const Array& value);
Array softmax(const Array& source, int dim);
/// In the working dtype, with the dimensions kept.
Array mean(const Array& source, DimSet dims);
/// Where column minus row is at most `diagonal`.
Array lower_triangle(Machine& machine, std::int64_t rows, std::int64_t columns,
                     std::int64_t diagonal);

}  // namespace reknit::engine::eval
