#include "engine/eval/array.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "engine/eval/eval_error.h"

namespace reknit::engine::eval {
namespace {

static_assert(std::endian::native == std::endian::little);

void replace_extent(Extents& extents, int position, const Extents& parts) {
  extents.insert(extents.erase(extents.begin() + position), parts.begin(), parts.end());
}

DType dtype_of_number(const Datum& number) {
  support_only(number.is_number(), "an argument is neither a tensor nor a real number");
  if (number.is(Datum::Kind::Float)) return DType::Float64;
  return number.is(Datum::Kind::Bool) ? DType::Bool : DType::Int64;
}

}  // namespace

Buffer::Buffer(Machine& machine, std::size_t size) : machine_(machine), size_(size) {
  if (size > machine.available) {
    throw EvalError(
        EvalFailure::Kind::TooLarge,
        fmt::format("it needs {} bytes, and the memory limit leaves {}", size, machine.available));
  }
  try {
    memory_ = machine.backend.allocate(size);
  } catch (const std::bad_alloc&) {
    refuse(EvalFailure::Kind::TooLarge, "the host has too little memory");
  }
  machine.available -= size;
}

Buffer::Buffer(Machine& machine, std::shared_ptr<const Blob> given)
    : machine_(machine), given_(std::move(given)), size_(given_->size()) {}

Buffer::~Buffer() {
  if (!is_borrowed()) machine_.available += size_;
}

const Memory& Buffer::memory() {
  if (!memory_) memory_ = machine_.backend.upload(given_);
  return memory_;
}

void Buffer::swap(Buffer& other) noexcept {
  assert(size_ == other.size_);
  given_.swap(other.given_);
  memory_.swap(other.memory_);
}

Array::Array() = default;
Array::Array(const Array& other) = default;
Array::Array(Array&& other) noexcept = default;
Array& Array::operator=(const Array& other) = default;
Array& Array::operator=(Array&& other) noexcept = default;
Array::~Array() = default;

Array::Array(const Datum& number)
    : dtype(dtype_of_number(number)), offset(word_for(dtype, number)) {}

Array Array::over(Machine& machine, const Tensor& tensor, std::shared_ptr<Buffer> buffer) {
  Array array;
  array.machine = &machine;
  array.buffer = buffer ? std::move(buffer) : std::make_shared<Buffer>(machine, tensor.blob());
  array.dtype = tensor.dtype();
  array.sizes = tensor.sizes();
  array.strides = tensor.strides();
  array.offset = tensor.offset();
  return array;
}

Array Array::empty(Machine& machine, DType dtype, const Extents& sizes) {
  return empty(machine, dtype, sizes, row_major(sizes));
}

Array Array::empty(Machine& machine, DType dtype, Extents sizes, Extents strides,
                   std::int64_t offset) {
  require(std::ranges::all_of(sizes, [](std::int64_t size) { return size >= 0; }),
          "a size is negative");
  const std::optional<std::size_t> size = storage_size(dtype, sizes, strides, offset);
  if (!size) refuse(EvalFailure::Kind::TooLarge, "its size overflows");
  Array array;
  array.machine = &machine;
  array.buffer = std::make_shared<Buffer>(machine, *size);
  array.dtype = dtype;
  array.sizes = std::move(sizes);
  array.strides = std::move(strides);
  array.offset = offset;
  return array;
}

Array Array::count(Machine& machine, const Extents& sizes) {
  Array array;
  array.machine = &machine;
  array.sizes = sizes;
  array.strides = row_major(sizes);
  return array;
}

std::int64_t Array::numel() const { return product_of(sizes); }

int Array::axis(std::int64_t dim) const {
  require(dim >= -rank() && dim < rank(), "a dimension is out of range");
  return static_cast<int>(dim < 0 ? dim + rank() : dim);
}

bool Array::steps_by(const Extents& other) const {
  for (int dim = 0; dim < rank(); ++dim) {
    if (sizes[dim] > 1 && strides[dim] != other[dim]) return false;
  }
  return true;
}

bool Array::is_sole_owner() const {
  return buffer.use_count() == 1 && !buffer->is_borrowed() && offset == 0 &&
         is_dense(sizes, strides) && storage_size(dtype, sizes, strides, 0) == buffer->size();
}

Array Array::expanded(const Extents& shape) const {
  require(sizes.size() <= shape.size(), "the shapes do not broadcast");
  Array view = *this;
  view.sizes = shape;
  view.strides.assign(shape.size(), 0);
  const std::size_t added = shape.size() - sizes.size();
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 1) continue;
    require(sizes[dim] == shape[added + dim], "the shapes do not broadcast");
    view.strides[added + dim] = strides[dim];
  }
  return view;
}

Array Array::moved(int from, int to) const {
  from = axis(from);
  to = axis(to);
  Array view = *this;
  for (const int step = from < to ? 1 : -1; from != to; from += step) {
    std::swap(view.sizes[from], view.sizes[from + step]);
    std::swap(view.strides[from], view.strides[from + step]);
  }
  return view;
}

Array Array::narrowed(int dim, std::int64_t start, std::int64_t length, std::int64_t step) const {
  dim = axis(dim);
  require(
      start >= 0 && length >= 0 && step > 0 &&
          (length == 0 || (start < sizes[dim] && length - 1 <= (sizes[dim] - 1 - start) / step)),
      "a range lies outside its dimension");
  Array view = *this;
  view.sizes[dim] = length;
  if (length > 0) view.offset += start * strides[dim];
  if (length > 1) view.strides[dim] *= step;
  return view;
}

Array Array::selected(int dim, std::int64_t index) const {
  return narrowed(dim, index < 0 ? index + size(dim) : index, 1).pinned(dim, {});
}

Array Array::flipped(int dim) const {
  dim = axis(dim);
  Array view = *this;
  view.offset += (sizes[dim] - 1) * strides[dim];
  view.strides[dim] = -strides[dim];
  return view;
}

Array Array::unsqueezed(int dim) const { return followed_by(1).moved(-1, dim); }

Array Array::followed_by(int ones) const {
  require(ones >= 0, "a tensor has too few dimensions");
  Array view = *this;
  view.sizes.resize(sizes.size() + ones, 1);
  view.strides.resize(sizes.size() + ones, 0);
  return view;
}

Array Array::unflattened(int dim, const Extents& parts) const {
  dim = axis(dim);
  require(product_of(parts) == sizes[dim], "a size does not divide as it must");
  Extents steps = row_major(parts);
  for (std::int64_t& step : steps) step *= strides[dim];
  Array view = *this;
  replace_extent(view.sizes, dim, parts);
  replace_extent(view.strides, dim, steps);
  return view;
}

Array Array::pinned(int dim, const Extents& parts) const {
  dim = axis(dim);
  Array view = *this;
  replace_extent(view.sizes, dim, parts);
  replace_extent(view.strides, dim, Extents(parts.size(), 0));
  return view;
}

Array Array::windows(int dim, std::int64_t number, std::int64_t step, std::int64_t length,
                     std::int64_t dilation) const {
  const Array window = narrowed(dim, 0, length, dilation);
  require(length > 0, "a window is empty");
  const std::int64_t starts = size(dim) - ((length - 1) * dilation);
  Array view = narrowed(dim, 0, starts).narrowed(dim, 0, number, step);
  view.sizes.push_back(length);
  view.strides.push_back(window.stride(dim));
  return view;
}

Array Array::bits() const {
  Array view = *this;
  if (dtype == DType::Float16 || dtype == DType::BFloat16) view.dtype = DType::Int16;
  if (dtype == DType::Float32) view.dtype = DType::Int32;
  if (dtype == DType::Float64) view.dtype = DType::Int64;
  return view;
}

Array Array::whole_buffer() const {
  Array view = count(*machine, {static_cast<std::int64_t>(buffer->size()) / element_size(dtype)});
  view.buffer = buffer;
  view.dtype = dtype;
  return view;
}

std::int64_t product_of(const Extents& factors) {
  std::int64_t product = 1;
  for (const std::int64_t factor : factors) {
    require(factor >= 0, "a size is negative");
    if (__builtin_mul_overflow(product, factor, &product)) {
      refuse(EvalFailure::Kind::TooLarge, "its size overflows");
    }
  }
  return product;
}

bool is_dense(const Extents& sizes, const Extents& strides) {
  if (sizes.size() != strides.size()) return false;
  const std::int64_t count = product_of(sizes);
  // Each dimension that is stepped along must begin where the denser ones end.
  std::int64_t covered = 1;
  while (covered < count) {
    std::size_t dim = 0;
    while (dim < sizes.size() && (sizes[dim] == 1 || strides[dim] != covered)) ++dim;
    if (dim == sizes.size()) return false;
    covered *= sizes[dim];
  }
  return true;
}

Extents broadcast(const Extents& a, const Extents& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Extents shape = a;
  for (std::size_t dim = 0; dim < b.size(); ++dim) {
    std::int64_t& size = shape[a.size() - b.size() + dim];
    require(size == b[dim] || size == 1 || b[dim] == 1, "the shapes do not broadcast");
    if (size == 1) size = b[dim];
  }
  return shape;
}

std::optional<std::size_t> storage_size(DType dtype, const Extents& sizes, const Extents& strides,
                                        std::int64_t offset) {
  if (offset < 0 || sizes.size() != strides.size()) return std::nullopt;
  std::int64_t last = offset;
  bool is_empty = false;
  bool overflows = false;
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] < 0 || strides[dim] < 0) return std::nullopt;
    std::int64_t reach = 0;
    is_empty |= sizes[dim] == 0;
    overflows |= __builtin_mul_overflow(sizes[dim] - 1, strides[dim], &reach);
    overflows |= __builtin_add_overflow(last, reach, &last);
  }
  if (is_empty) return 0;
  if (overflows || last >= std::numeric_limits<std::int64_t>::max() / 8) return std::nullopt;
  return (last + 1) * element_size(dtype);
}

Datum number_in(DType dtype, std::int64_t word) {
  if (category(dtype) == Category::Floating) return Datum::real(decode<double>(dtype, word));
  const auto value = decode<std::int64_t>(dtype, word);
  return dtype == DType::Bool ? Datum::boolean(value != 0) : Datum::integer(value);
}

std::int64_t word_for(DType dtype, const Datum& number) {
  return with_storage(dtype, [&](auto stored) {
    using Stored = decltype(stored);
    stored = number.is(Datum::Kind::Int) ? convert<Stored>(number.as_int())
                                         : convert<Stored>(number.to_double());
    std::int64_t word = 0;
    std::memcpy(&word, &stored, sizeof stored);
    return word;
  });
}

}  // namespace reknit::engine::eval
