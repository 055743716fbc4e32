#include "engine/types/strides.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>

#include "engine/types/shapes.h"

namespace reknit::engine {
namespace {

bool has_strides(const Type& type) {
  return type.is_tensor() && type.layout == Layout::Strided && type.strides.size() == type.rank();
}

Truth has_no_elements(const Type& type) {
  Truth empty = Truth::False;
  for (const Size size : type.sizes) empty = empty | equal(size, 0);
  return empty;
}

/// The dimensions of a channels-last tensor of this rank, innermost first; none for other ranks.
std::span<const std::size_t> channels_last_dims(std::size_t rank) {
  static constexpr std::array<std::size_t, 4> kImage = {1, 3, 2, 0};
  static constexpr std::array<std::size_t, 5> kVolume = {1, 4, 3, 2, 0};
  if (rank == kImage.size()) return kImage;
  if (rank == kVolume.size()) return kVolume;
  return {};
}

/// A tensor's sizes and strides for the case that it has elements, the only one in which a stride
/// is stepped along.
class Occupied {
 public:
  explicit Occupied(const Type& type) : type_(type) {}
  Size size(std::size_t dim) const { return assume(type_.sizes[dim]); }
  Size stride(std::size_t dim) const { return assume(type_.strides[dim]); }
  bool is_stepped(std::size_t dim) const { return !proved(at_most(size(dim), 1)); }

 private:
  Size assume(Size size) const {
    return size.is_static() ? size : assuming_elements(size, type_.sizes);
  }

  const Type& type_;
};

Truth is_row_major(const Type& type) {
  const Truth empty = has_no_elements(type);
  if (proved(empty)) return empty;
  const Occupied tensor(type);
  Truth packed = Truth::True;
  Size expected = 1;
  for (std::size_t dim = type.rank(); dim-- > 0 && !refuted(packed);) {
    packed = packed & (equal(tensor.size(dim), 1) | equal(tensor.stride(dim), expected));
    if (dim > 0) expected *= tensor.size(dim);
  }
  return empty | packed;
}

/// PyTorch makes no exception for an empty tensor here.
Truth is_packed_channels_last(const Type& type) {
  Truth packed = Truth::True;
  Size expected = 1;
  for (const std::size_t dim : channels_last_dims(type.rank())) {
    packed = packed & (equal(type.sizes[dim], 1) | equal(type.strides[dim], expected));
    expected *= type.sizes[dim];
  }
  return packed;
}

/// Whether the strides rise in channels-last order, gaps allowed. Where sizes of 1 leave the order
/// open, PyTorch takes the tensor as contiguous.
Truth resembles_channels_last(const Type& type) {
  const Truth empty = has_no_elements(type);
  if (proved(empty)) return Truth::False;
  const Occupied tensor(type);
  Truth rising = !equal(tensor.stride(1), 0);
  Size least = 0;
  for (const std::size_t dim : channels_last_dims(type.rank())) {
    rising = rising & at_most(least, tensor.stride(dim));
    if (dim == 0) rising = rising & !equal(least, tensor.stride(1));
    if (dim == 0 || refuted(rising)) break;
    least = tensor.stride(dim) * tensor.size(dim);
  }
  return (!empty) & rising;
}

Dims all_dims(const Type& type) {
  Dims dims(type.rank());
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

}  // namespace

// An empty tensor's strides are never stepped along, so export's assumption does no harm here.
Size stride_factor(Size size) {
  return proved(less_as_recorded(0, size)) ? size : maximum(size, 1);
}

Sizes contiguous_strides(std::span<const Size> sizes) {
  Sizes strides(sizes.size(), Size(1));
  for (std::size_t dim = sizes.size(); dim-- > 1;) {
    strides[dim - 1] = strides[dim] * stride_factor(sizes[dim]);
  }
  return strides;
}

Sizes dense_strides(std::span<const Size> sizes, std::span<const int> order) {
  Sizes strides(sizes.size(), Size(1));
  for (std::size_t i = order.size(); i-- > 1;) {
    strides[order[i - 1]] = strides[order[i]] * stride_factor(sizes[order[i]]);
  }
  return strides;
}

Truth is_contiguous(const Type& type, MemoryFormat format) {
  if (!has_strides(type)) return Truth::Unknown;
  switch (format) {
    case MemoryFormat::ChannelsLast:
      return type.rank() == 4 ? is_packed_channels_last(type) : Truth::False;
    case MemoryFormat::ChannelsLast3d:
      return type.rank() == 5 ? is_packed_channels_last(type) : Truth::False;
    default: return is_row_major(type);
  }
}

std::optional<Dims> dense_order(const Type& type) {
  if (!has_strides(type)) return std::nullopt;
  const Occupied tensor(type);
  Dims left = all_dims(type);
  std::ranges::reverse(left);
  Dims order;
  // Builds the order from the inside. Of dimensions with one stride, those of size 1 lie innermost.
  for (Size expected = 1;;) {
    const auto is_next = [&](int dim) { return proved(equal(tensor.stride(dim), expected)); };
    auto next = std::ranges::find_if(
        left, [&](int dim) { return !tensor.is_stepped(dim) && is_next(dim); });
    if (next == left.end()) next = std::ranges::find_if(left, is_next);
    if (next == left.end()) break;
    if (tensor.is_stepped(*next)) expected *= tensor.size(*next);
    order.insert(order.begin(), *next);
    left.erase(next);
  }
  std::ranges::reverse(left);
  // A dimension of size 1 may have any stride; it then follows the dimension before it.
  for (const int dim : left) {
    if (tensor.is_stepped(dim)) {
      return proved(has_no_elements(type)) ? std::optional(all_dims(type)) : std::nullopt;
    }
    order.insert(dim == 0 ? order.begin() : std::next(std::ranges::find(order, dim - 1)), dim);
  }
  return order;
}

bool may_overlap(const Type& type) {
  if (!has_strides(type)) return true;
  if (dense_order(type)) return false;
  const Occupied tensor(type);
  Dims left;
  std::ranges::copy_if(all_dims(type), std::back_inserter(left),
                       [&](int dim) { return tensor.is_stepped(dim); });
  // Each stride, from the smallest up, must step over all that the smaller ones reach.
  for (Size reach = 0; !left.empty();) {
    const auto finest = std::ranges::min_element(
        left, [&](int a, int b) { return proved(at_most(tensor.stride(a), tensor.stride(b))); });
    if (!proved(less(reach, tensor.stride(*finest)))) return true;
    reach += tensor.stride(*finest) * (tensor.size(*finest) - 1);
    left.erase(finest);
  }
  return false;
}

std::optional<MemoryFormat> suggested_format(const Type& type) {
  if (type.layout != Layout::Strided || channels_last_dims(type.rank()).empty()) {
    return MemoryFormat::Contiguous;
  }
  if (!has_strides(type)) return std::nullopt;
  const Truth channels_last = resembles_channels_last(type);
  if (channels_last == Truth::Unknown) return std::nullopt;
  if (refuted(channels_last)) return MemoryFormat::Contiguous;
  return type.rank() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

Dims dim_order(const Type& type) {
  Dims order = all_dims(type);
  if (!has_strides(type)) return order;
  // By insertion, since symbolic strides may have only a partial order.
  for (std::size_t next = 1; next < order.size(); ++next) {
    for (std::size_t at = next;
         at > 0 && proved(generally_less(type.strides[order[at - 1]], type.strides[order[at]]));
         --at) {
      std::swap(order[at - 1], order[at]);
    }
  }
  return order;
}

bool same_steps(const Type& a, const Type& b) {
  if (&a == &b || std::ranges::equal(a.strides, b.strides)) return true;
  if (!has_strides(a) || !has_strides(b) || a.rank() != b.rank()) return false;
  const Occupied first(a);
  const Occupied second(b);
  for (std::size_t dim = 0; dim < a.rank(); ++dim) {
    if (first.is_stepped(dim) && !proved(equal(first.stride(dim), second.stride(dim)))) {
      return proved(has_no_elements(a));
    }
  }
  return true;
}

}  // namespace reknit::engine
