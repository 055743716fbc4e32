#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <boost/container/small_vector.hpp>

#include "engine/graph/blob.h"
#include "engine/types/datum.h"

namespace reknit::engine {

/// Static sizes or strides.
using Extents = boost::container::small_vector<std::int64_t, 6>;

/// Of sizes or strides that are all static.
Extents extents_of(std::span<const Size> sizes);
/// The strides of a contiguous tensor.
Extents row_major(const Extents& sizes);

/// Elements in host memory. Copies share their storage.
///
/// What makes a tensor throws Error if the dtype is not computable, a size or a stride is negative
/// or symbolic, or an element lies outside the storage.
class Tensor {
 public:
  /// Over stored bytes, which are neither copied nor read yet.
  Tensor(std::shared_ptr<const Blob> blob, DType dtype, Extents sizes, Extents strides,
         std::int64_t offset = 0);
  Tensor(std::shared_ptr<const Blob> blob, const Type& type);

  /// In a new storage that just holds it.
  static Tensor zeros(DType dtype, const Extents& sizes);
  static Tensor zeros(DType dtype, Extents sizes, Extents strides, std::int64_t offset = 0);
  static Tensor zeros(const Type& type);

  DType dtype() const { return dtype_; }
  const Extents& sizes() const { return sizes_; }
  const Extents& strides() const { return strides_; }
  std::int64_t offset() const { return offset_; }
  std::int64_t numel() const;
  /// The whole storage, ready to be a State's.
  const std::shared_ptr<const Blob>& blob() const { return blob_; }

  /// A Bool, an Int or a Float. `index` counts elements in row-major order, whatever the strides.
  Datum get(std::int64_t index) const;
  /// Converts any number as `Tensor.to` would. Only for a tensor that `zeros` made.
  void set(std::int64_t index, const Datum& number);
  /// The whole storage of a tensor that `zeros` made.
  std::span<std::byte> writable_bytes();

 private:
  std::int64_t position(std::int64_t index) const;

  std::shared_ptr<const Blob> blob_;
  std::byte* writable_ = nullptr;
  DType dtype_;
  Extents sizes_;
  Extents strides_;
  std::int64_t offset_;
};

}  // namespace reknit::engine
