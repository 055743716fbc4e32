#pragma once

#include "engine/ops/infer/call.h"

// The few ways in which PyTorch lays out a new tensor.

namespace reknit::engine::inferring {

void require_same_shape(Shape a, Shape b);
/// Widens `shape` so that `other` broadcasts to it.
void broadcast_into(Sizes& shape, Shape other);
void require_broadcasts_to(Shape from, Shape to);

/// Whether the strides are the very ones of a new tensor with elements, and the offset is 0.
bool is_pristine(const Type& type);
/// Whether a stride of 0 makes several elements one, which PyTorch refuses to write to.
bool repeats_elements(const Type& type);

/// A tensor for asking `strides.h` about. It borrows from `geometry`.
Type tensor_with(const Geometry& geometry);

/// `suggested_format` in the general case.
MemoryFormat format_of(const Type& type);
/// `is_contiguous` in the general case.
bool is_packed(const Type& type, MemoryFormat format = MemoryFormat::Contiguous);

/// As `empty` lays out a format other than Preserve.
Geometry formatted(Shape sizes, MemoryFormat format);
/// As `empty_like` lays out any format.
Geometry patterned_on(const Type& model, MemoryFormat format = MemoryFormat::Preserve);
/// As an elementwise kernel lays out its result: in the order of its operands' strides, the earlier
/// operands taking precedence.
Geometry iterated(Shape shape, std::span<const Type* const> operands);

/// Adds a result that is laid out by `patterned_on`.
void add_patterned(Call& call, const Type& model, DType dtype,
                   MemoryFormat format = MemoryFormat::Preserve);

/// A slice with a step of 1 whose bounds are in range.
Geometry narrowed(const Type& source, std::size_t dim, Size start, Size length);
/// What `slice` gives for the four arguments that start at `position`, and `select` for two.
Geometry sliced(const Call& call, const Type& source, std::size_t position);
Geometry selected(const Call& call, const Type& source, std::size_t position);
Geometry unsqueezed(const Type& source, std::size_t dim);
Geometry expanded(const Type& source, Shape shape);
/// What `view` gives for a shape of as many elements.
Geometry viewed(const Type& source, Shape shape);

}  // namespace reknit::engine::inferring
