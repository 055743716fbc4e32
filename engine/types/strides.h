#pragma once

#include <optional>
#include <span>

#include <boost/container/small_vector.hpp>

#include "engine/types/type.h"

namespace reknit::engine {

using Sizes = boost::container::small_vector<Size, 6>;
using Dims = boost::container::small_vector<int, 6>;

/// What a dimension of this size multiplies the strides around it by.
Size stride_factor(Size size);
Sizes contiguous_strides(std::span<const Size> sizes);
/// The strides of a dense tensor whose dimensions lie in memory in `order`, outermost first.
Sizes dense_strides(std::span<const Size> sizes, std::span<const int> order);

Truth is_contiguous(const Type& type, MemoryFormat format = MemoryFormat::Contiguous);
/// The dimensions from outermost in memory to innermost, if the tensor provably has no gap and no
/// overlap.
std::optional<Dims> dense_order(const Type& type);
/// Whether two elements may share an address.
bool may_overlap(const Type& type);
/// `Tensor.suggest_memory_format`, by which `cat`, convolutions and others lay out their results.
std::optional<MemoryFormat> suggested_format(const Type& type);

/// The dimensions by falling stride, which is all that ExecuTorch knows of a layout.
Dims dim_order(const Type& type);

/// Whether two tensors of one shape provably agree in every stride that is ever stepped along.
bool same_steps(const Type& a, const Type& b);

}  // namespace reknit::engine
