#include "engine/ops/infer/layouts.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace reknit::engine::inferring {
namespace {

/// Dimensions from the innermost in memory to the outermost.
using Nesting = boost::container::small_vector<std::size_t, 6>;

bool precedes(Size a, Size b) {
  return a != b && decided(generally_less(a, b), "the order of the dynamic strides is known");
}

/// The operand's stride along a dimension of the shape that it is broadcast to.
Size broadcast_stride(const Type& operand, Shape shape, std::size_t dim) {
  const std::size_t added = shape.size() - operand.rank();
  if (dim < added || (operand.sizes[dim - added] == 1 && shape[dim] != 1)) return 0;
  return operand.strides[dim - added];
}

/// Whether `inner` belongs outside `outer`, in the view of the first operand that has one.
Truth is_misplaced(Shape shape, std::span<const Type* const> operands, std::size_t inner,
                   std::size_t outer) {
  for (const Type* operand : operands) {
    const Size a = broadcast_stride(*operand, shape, inner);
    const Size b = broadcast_stride(*operand, shape, outer);
    if (a == 0 || b == 0) continue;
    if (precedes(a, b)) return Truth::False;
    if (precedes(b, a) || precedes(shape[outer], shape[inner])) return Truth::True;
  }
  return Truth::Unknown;
}

/// The order is only partial, so the very steps of this insertion sort decide the outcome.
Nesting nesting_of(Shape shape, std::span<const Type* const> operands) {
  Nesting order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (std::size_t next = 1; next < order.size(); ++next) {
    std::size_t place = next;
    for (std::size_t other = next; other-- > 0;) {
      const Truth misplaced = is_misplaced(shape, operands, order[other], order[place]);
      if (refuted(misplaced)) break;
      if (!proved(misplaced)) continue;
      std::swap(order[other], order[place]);
      place = other;
    }
  }
  return order;
}

enum class EmptyDims : std::uint8_t { CountAsOne, CountAsZero };

Geometry nested(Shape shape, const Nesting& order, EmptyDims empty) {
  Geometry geometry(shape, Sizes(shape.size()));
  Size step = 1;
  for (const std::size_t dim : order) {
    geometry.strides[dim] = step;
    step *= empty == EmptyDims::CountAsOne ? stride_factor(shape[dim]) : shape[dim];
  }
  return geometry;
}

bool is_dense(const Type& type) { return proved(is_contiguous(type)) || dense_order(type); }

Geometry from_start(const Type& model) {
  Geometry geometry(model);
  geometry.offset = 0;
  return geometry;
}

/// Operands of one shape and one dense layout pass it on, whatever their dimensions of size 1 say.
std::optional<Geometry> shared_layout(Shape shape, std::span<const Type* const> operands) {
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(operands, [&](const Type* operand) { return holds(*operand); });
  };
  if (!all([&](const Type& type) { return std::ranges::equal(type.sizes, shape); })) return {};
  for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
    if (all([&](const Type& type) { return is_packed(type, format); })) {
      return formatted(shape, format);
    }
  }
  const Type& first = *operands.front();
  const auto alike = [&](const Type& type) {
    return std::ranges::equal(type.strides, first.strides);
  };
  if (all(alike) && is_dense(first)) return from_start(first);
  return {};
}

Nesting channels_last_nesting(std::size_t rank) {
  Nesting order{1};
  for (std::size_t dim = rank - 1; dim > 1; --dim) order.push_back(dim);
  order.push_back(0);
  return order;
}

}  // namespace

void require_same_shape(Shape a, Shape b) {
  require(a.size() == b.size());
  for (std::size_t dim = 0; dim < a.size(); ++dim) require(equal(a[dim], b[dim]));
}

void broadcast_into(Sizes& shape, Shape other) {
  if (other.size() > shape.size())
    shape.insert(shape.begin(), other.size() - shape.size(), Size(1));
  const std::size_t added = shape.size() - other.size();
  for (std::size_t dim = 0; dim < other.size(); ++dim) {
    Size& size = shape[added + dim];
    if (size == 1) {
      size = other[dim];
    } else if (other[dim] != size && other[dim] != 1) {
      require(equal(size, other[dim]) | (equal(size, 1) & Truth::Unknown) |
              (equal(other[dim], 1) & Truth::Unknown));
      // If the call is only presumed valid, either size may be the one that is broadcast.
      if (proved(equal(size, other[dim]))) continue;
      if (other[dim].is_static()) size = other[dim];
      assume(size.is_static(), "two dynamic sizes that are broadcast together are provably equal");
    }
  }
}

void require_broadcasts_to(Shape from, Shape to) {
  Sizes shape = copy_of(to);
  broadcast_into(shape, from);
  require_same_shape(shape_of(shape), to);
}

bool is_pristine(const Type& type) {
  Size size = 1;
  Size stride = 1;
  for (std::size_t dim = type.rank(); dim-- > 0;) {
    const Size next = type.strides[dim];
    // Archives spell the stride around a symbolic size in both ways.
    if (next != stride * size && (size.is_static() || next != stride * maximum(size, 1)))
      return false;
    size = type.sizes[dim];
    stride = next;
    if (size == 0) return false;
  }
  return type.offset == 0;
}

bool repeats_elements(const Type& type) {
  for (std::size_t dim = 0; dim < type.rank(); ++dim) {
    if (type.strides[dim] == 0 && precedes(1, type.sizes[dim])) return type.numel() != 0;
  }
  return false;
}

Type tensor_with(const Geometry& geometry) {
  return {.sizes = shape_of(geometry.sizes),
          .strides = shape_of(geometry.strides),
          .offset = geometry.offset};
}

MemoryFormat format_of(const Type& type) {
  if (const std::optional<MemoryFormat> format = suggested_format(type)) return *format;
  Size least = 0;
  for (const std::size_t dim : channels_last_nesting(type.rank())) {
    if (precedes(type.strides[dim], least)) return MemoryFormat::Contiguous;
    if (dim == 0 && decided(generally_equal(least, type.strides[1]),
                            "it is known whether the operand is channels-last")) {
      return MemoryFormat::Contiguous;
    }
    least = type.strides[dim] * type.sizes[dim];
  }
  return type.rank() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

bool is_packed(const Type& type, MemoryFormat format) {
  const Truth always = is_contiguous(type, format);
  if (always != Truth::Unknown) return proved(always);
  const Geometry packed = formatted(type.sizes, format);
  Truth same = Truth::True;
  for (std::size_t dim = 0; dim < type.rank(); ++dim) {
    if (type.sizes[dim] != 1) same = same & generally_equal(type.strides[dim], packed.strides[dim]);
  }
  return decided(same, "it is known whether the operand is dense in its memory format");
}

Geometry formatted(Shape sizes, MemoryFormat format) {
  if (format == MemoryFormat::Contiguous) return {sizes, contiguous_strides(sizes)};
  require((format == MemoryFormat::ChannelsLast && sizes.size() == 4) ||
          (format == MemoryFormat::ChannelsLast3d && sizes.size() == 5));
  return nested(sizes, channels_last_nesting(sizes.size()), EmptyDims::CountAsZero);
}

Geometry patterned_on(const Type& model, MemoryFormat format) {
  if (format != MemoryFormat::Preserve) return formatted(model.sizes, format);
  if (is_dense(model)) return from_start(model);
  const Type* operand = &model;
  return nested(model.sizes, nesting_of(model.sizes, {&operand, 1}), EmptyDims::CountAsOne);
}

Geometry iterated(Shape shape, std::span<const Type* const> operands) {
  if (std::optional<Geometry> shared = shared_layout(shape, operands)) return *std::move(shared);
  const Nesting order = nesting_of(shape, operands);
  if (std::ranges::is_sorted(order, std::greater())) return {shape, contiguous_strides(shape)};
  return nested(shape, order, EmptyDims::CountAsZero);
}

void add_patterned(Call& call, const Type& model, DType dtype, MemoryFormat format) {
  const bool keeps = format == MemoryFormat::Preserve || format == MemoryFormat::Contiguous;
  if (call.in_place() || (keeps && is_pristine(model))) return call.like(model, dtype);
  call.fresh(dtype, patterned_on(model, format));
}

Geometry narrowed(const Type& source, std::size_t dim, Size start, Size length) {
  Geometry geometry(source);
  geometry.sizes[dim] = length;
  geometry.offset += start * source.strides[dim];
  return geometry;
}

Geometry sliced(const Call& call, const Type& source, std::size_t position) {
  require(source.rank() > 0);
  const std::size_t dim = dim_of(call[position], source.rank());
  const Size size = source.sizes[dim];
  constexpr const char* kBoundsAreWhole = "each bound of a slice is an integer or None";
  const Size start = known(clamp_bound(call[position + 1], size, 0), kBoundsAreWhole);
  const Size end = known(clamp_bound(call[position + 2], size, size), kBoundsAreWhole);
  const Size step = call.size(position + 3);
  require(less(0, step));
  const Size span = start == 0 ? end : maximum(end - start, 0);
  Geometry geometry =
      narrowed(source, dim, start, step == 1 ? span : floor_divide(span + step - 1, step));
  geometry.strides[dim] *= step;
  return geometry;
}

Geometry selected(const Call& call, const Type& source, std::size_t position) {
  require(source.rank() > 0);
  const std::size_t dim = dim_of(call[position], source.rank());
  const Size size = source.sizes[dim];
  const Size index = call.size(position + 1);
  const bool from_end =
      index != size - 1 &&
      decided(less(index, 0), "it is known whether a dynamic index counts from the end");
  require(generally_less(from_end ? -index - 1 : index, size));
  Geometry geometry = narrowed(source, dim, from_end ? index + size : index, 1);
  geometry.remove(dim);
  return geometry;
}

Geometry unsqueezed(const Type& source, std::size_t dim) {
  Geometry geometry(source);
  const Size stride = dim < source.rank() ? source.sizes[dim] * source.strides[dim] : 1;
  geometry.sizes.insert(geometry.sizes.nth(dim), Size(1));
  geometry.strides.insert(geometry.strides.nth(dim), stride);
  return geometry;
}

Geometry expanded(const Type& source, Shape shape) {
  require(shape.size() >= source.rank());
  const std::size_t added = shape.size() - source.rank();
  Geometry geometry(shape, Sizes(shape.size()));
  geometry.offset = source.offset;
  Size extent = 0;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    const Size old = dim < added ? 1 : source.sizes[dim - added];
    Size& size = geometry.sizes[dim];
    if (size == -1 && dim >= added) size = old;
    assume(size != -1 || source.rank() > 0, "a scalar is not expanded to the size -1");
    if (size == old || proved(equal(size, old))) {
      geometry.strides[dim] = dim < added ? extent : source.strides[dim - added];
    } else {
      require((equal(old, 1) | equal(size, old)) & at_most(0, size));
      assume(proved(equal(old, 1)), "each expanded size is provably 1 or provably the new size");
    }
    extent = size * geometry.strides[dim];
  }
  return geometry;
}

Geometry viewed(const Type& source, Shape shape) {
  Geometry geometry(shape, {});
  geometry.offset = source.offset;
  require(view_strides(source, shape, geometry.strides).always);
  return geometry;
}

}  // namespace reknit::engine::inferring
