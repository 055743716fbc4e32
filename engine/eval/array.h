#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "engine/eval/backend.h"
#include "engine/eval/tensor.h"

namespace reknit::engine::eval {

/// A back end, and what one evaluation may still allocate on it.
struct Machine {
  Backend& backend;
  std::size_t available = 0;
};

/// One storage on a machine.
class Buffer {
 public:
  /// Uninitialised. Refuses beyond the memory limit.
  Buffer(Machine& machine, std::size_t size);
  /// Borrows given bytes, which are uploaded when they are first read.
  Buffer(Machine& machine, std::shared_ptr<const Blob> given);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::size_t size() const { return size_; }
  bool is_borrowed() const { return given_ != nullptr; }
  const Memory& memory();
  /// Stops borrowing.
  void swap(Buffer& other) noexcept;

  /// Whether a write to it could not be carried out, so that its contents are unknown.
  bool is_spoiled() const { return spoiled_; }
  void spoil() { spoiled_ = true; }

 private:
  Machine& machine_;
  std::shared_ptr<const Blob> given_;
  Memory memory_;
  std::size_t size_;
  bool spoiled_ = false;
};

/// A tensor while it is computed with. Its strides may be negative.
///
/// Without a buffer an element is its own place (see Operand), so a number is an array with its
/// bits for an offset, and an index range is one with a stride of 1.
struct Array {
  Machine* machine = nullptr;  // Null for a number.
  std::shared_ptr<Buffer> buffer;
  DType dtype = DType::Int64;
  Extents sizes;
  Extents strides;
  std::int64_t offset = 0;

  // These are out of line because kernels are full of temporaries.
  Array();
  Array(const Array& other);
  Array(Array&& other) noexcept;
  Array& operator=(const Array& other);
  Array& operator=(Array&& other) noexcept;
  ~Array();

  // NOLINTBEGIN(google-explicit-constructor): numbers stand in formulas.
  Array(std::integral auto value) : Array(Datum::integer(value)) {}
  Array(double value) : Array(Datum::real(value)) {}
  // NOLINTEND(google-explicit-constructor)
  explicit Array(const Datum& number);

  /// Uninitialised.
  static Array empty(Machine& machine, DType dtype, const Extents& sizes);
  /// Borrows its storage, through `buffer` if there is one.
  static Array over(Machine& machine, const Tensor& tensor,
                    std::shared_ptr<Buffer> buffer = nullptr);
  static Array empty(Machine& machine, DType dtype, Extents sizes, Extents strides,
                     std::int64_t offset = 0);
  /// 0, 1, 2 and so on in row-major order.
  static Array count(Machine& machine, const Extents& sizes);

  bool is_number() const { return machine == nullptr; }
  bool is_real() const { return category(dtype) == Category::Floating; }
  int rank() const { return static_cast<int>(sizes.size()); }
  std::int64_t numel() const;
  /// `dim` may count from the end here and below. What is out of range is refused.
  int axis(std::int64_t dim) const;
  std::int64_t size(int dim) const { return sizes[axis(dim)]; }
  std::int64_t stride(int dim) const { return strides[axis(dim)]; }
  /// Whether it has these strides, wherever they are stepped along.
  bool steps_by(const Extents& other) const;
  /// Whether it has every byte of its buffer to itself.
  bool is_sole_owner() const;

  // Views.

  /// Broadcasts.
  Array expanded(const Extents& shape) const;
  Array moved(int from, int to) const;
  Array transposed() const { return moved(-1, -2); }
  Array narrowed(int dim, std::int64_t start, std::int64_t length, std::int64_t step = 1) const;
  Array selected(int dim, std::int64_t index) const;
  Array flipped(int dim) const;
  Array unsqueezed(int dim) const;
  /// Adds dimensions of size 1 at the end.
  Array followed_by(int ones) const;
  Array unflattened(int dim, const Extents& parts) const;
  /// Replaces a dimension by some that stay at its first position.
  Array pinned(int dim, const Extents& parts) const;
  /// Slides a window along `dim`, which then counts windows. A new last dimension is the window.
  Array windows(int dim, std::int64_t number, std::int64_t step, std::int64_t length,
                std::int64_t dilation) const;
  /// The same bytes as integers, which move without being altered as a NaN might be.
  Array bits() const;
  /// Every element that fits its buffer, in one dimension.
  Array whole_buffer() const;
};

/// Refuses on overflow.
std::int64_t product_of(const Extents& factors);
/// Whether elements neither leave gaps nor overlap.
bool is_dense(const Extents& sizes, const Extents& strides);
Extents broadcast(const Extents& a, const Extents& b);

/// The bytes that a storage needs for such a tensor. Absent if anything is negative or overflows.
std::optional<std::size_t> storage_size(DType dtype, const Extents& sizes, const Extents& strides,
                                        std::int64_t offset);

/// A Bool, an Int or a Float for the element in the low bytes of `word`, and the reverse.
Datum number_in(DType dtype, std::int64_t word);
std::int64_t word_for(DType dtype, const Datum& number);

}  // namespace reknit::engine::eval
