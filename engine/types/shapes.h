#pragma once

#include <optional>
#include <span>

#include "engine/types/datum.h"
#include "engine/types/strides.h"

// Arithmetic on shapes that binding, effects and inference share. Any of it may throw SizeError.

namespace reknit::engine {

using Shape = std::span<const Size>;

inline Shape shape_of(const Sizes& sizes) { return {sizes.data(), sizes.size()}; }

inline Sizes copy_of(Shape shape) { return {shape.begin(), shape.end()}; }

Size product_of(Shape sizes);
/// By halves, so that many symbols make few partial sums.
Size sum_of(Shape sizes);

/// Whether `to` only splits the dimensions of `from`, and adds or drops those of size 1. Such a
/// reshape is a view whatever the strides.
bool only_splits(Shape from, Shape to);

/// Absent unless `list` is a list of sizes.
std::optional<Sizes> sizes_in(const Datum& list);

/// Absent if `dim` is no integer or is out of range. A tensor without dimensions accepts 0 and -1.
inline std::optional<std::size_t> wrap_dim(const Datum& dim, std::size_t rank) {
  if (!dim.is(Datum::Kind::Int)) return std::nullopt;
  const auto count = static_cast<std::int64_t>(rank == 0 ? 1 : rank);
  const std::int64_t value = dim.as_int();
  if (value < -count || value >= count) return std::nullopt;
  return static_cast<std::size_t>(value < 0 ? value + count : value);
}

/// Counts a negative index from the end.
Size wrap_index(Size index, Size size);

/// A slice's bound as a position from 0 to `size`; `open` is what None means.
std::optional<Size> clamp_bound(const Datum& bound, Size size, Size open);

/// Replaces the -1 in `shape` by what is left of `numel`. Returns whether `shape` then has `numel`
/// elements; if that is refuted, `shape` is unchanged.
Truth complete_shape(Sizes& shape, Size numel);

/// `sizes` with the dimensions from `first` to `last` merged.
Sizes flattened(Shape sizes, std::size_t first, std::size_t last);

/// Whether `cat` skips this operand when it checks ranks and sizes.
inline bool is_legacy_empty(const Type& type) { return type.rank() == 1 && type.sizes[0] == 0; }

/// Whether `a < b` in the general case, in which no symbolic size is 0 or 1. PyTorch's tracing lays
/// out results for that case.
Truth generally_less(Size a, Size b);
Truth generally_equal(Size a, Size b);

struct Viewability {
  Truth always = Truth::Unknown;
  Truth generally = Truth::Unknown;
};

/// Whether `source` can be viewed with a shape of as many elements, and if so with what strides.
Viewability view_strides(const Type& source, Shape shape, Sizes& strides);

}  // namespace reknit::engine
