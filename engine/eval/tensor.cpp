#include "engine/eval/tensor.h"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "engine/eval/array.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

std::size_t needed_bytes(DType dtype, const Extents& sizes, const Extents& strides,
                         std::int64_t offset) {
  if (!is_ordinary(dtype)) throw Error("cannot compute with " + name_of(dtype));
  const std::optional<std::size_t> size = eval::storage_size(dtype, sizes, strides, offset);
  if (!size) throw Error("a tensor's sizes, strides or offset are negative or too large");
  return *size;
}

std::int64_t static_value(Size size) {
  if (!size.is_static()) throw Error("a tensor's size, stride or offset is symbolic");
  return size.value();
}

}  // namespace

Extents extents_of(std::span<const Size> sizes) {
  Extents extents(sizes.size());
  std::ranges::transform(sizes, extents.begin(), static_value);
  return extents;
}

Extents row_major(const Extents& sizes) {
  Extents strides(sizes.size());
  std::int64_t stride = 1;
  for (std::size_t dim = sizes.size(); dim-- > 0;) {
    strides[dim] = stride;
    if (__builtin_mul_overflow(stride, std::max<std::int64_t>(sizes[dim], 1), &stride)) {
      stride = -1;  // No tensor can be made with it.
    }
  }
  return strides;
}

Tensor::Tensor(std::shared_ptr<const Blob> blob, DType dtype, Extents sizes, Extents strides,
               std::int64_t offset)
    : blob_(std::move(blob)),
      dtype_(dtype),
      sizes_(std::move(sizes)),
      strides_(std::move(strides)),
      offset_(offset) {
  if (!blob_) throw Error("a tensor has no stored bytes");
  const std::size_t needed = needed_bytes(dtype_, sizes_, strides_, offset_);
  if (needed > blob_->size()) {
    throw Error(fmt::format("a tensor needs {} bytes, but {} are stored", needed, blob_->size()));
  }
}

Tensor::Tensor(std::shared_ptr<const Blob> blob, const Type& type)
    : Tensor(std::move(blob), type.dtype, extents_of(type.sizes), extents_of(type.strides),
             static_value(type.offset)) {}

Tensor Tensor::zeros(DType dtype, const Extents& sizes) {
  return zeros(dtype, sizes, row_major(sizes));
}

Tensor Tensor::zeros(DType dtype, Extents sizes, Extents strides, std::int64_t offset) {
  const std::size_t size = needed_bytes(dtype, sizes, strides, offset);
  const eval::Memory memory = eval::allocate_host(size);
  std::memset(memory.get(), 0, size);
  Tensor tensor(eval::blob_over(memory, size), dtype, std::move(sizes), std::move(strides), offset);
  tensor.writable_ = memory.get();
  return tensor;
}

Tensor Tensor::zeros(const Type& type) {
  return zeros(type.dtype, extents_of(type.sizes), extents_of(type.strides),
               static_value(type.offset));
}

std::int64_t Tensor::numel() const { return eval::product_of(sizes_); }

Datum Tensor::get(std::int64_t index) const {
  std::int64_t word = 0;
  std::memcpy(&word, blob_->bytes().data() + position(index), element_size(dtype_));
  return eval::number_in(dtype_, word);
}

void Tensor::set(std::int64_t index, const Datum& number) {
  const std::int64_t word = eval::word_for(dtype_, number);
  std::memcpy(writable_bytes().data() + position(index), &word, element_size(dtype_));
}

std::span<std::byte> Tensor::writable_bytes() {
  assert(writable_ != nullptr);
  return {writable_, blob_->size()};
}

std::int64_t Tensor::position(std::int64_t index) const {
  assert(index >= 0 && index < numel());
  std::int64_t place = offset_;
  for (std::size_t dim = sizes_.size(); dim-- > 0; index /= sizes_[dim]) {
    place += index % sizes_[dim] * strides_[dim];
  }
  return place * element_size(dtype_);
}

}  // namespace reknit::engine
