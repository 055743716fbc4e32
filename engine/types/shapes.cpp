#include "engine/types/shapes.h"

#include <algorithm>
#include <vector>

#include "engine/symbolic/expression.h"

namespace reknit::engine {
namespace {

/// Without the `Max(1, size)` that keeps the strides of an empty tensor positive.
Size general_form(Size size) {
  if (size.is_static()) return size;
  const Term term = decompose(size);
  const std::vector<Size>& parts = term.operands;
  if (term.kind == Term::Kind::Function && term.text == "Max" && parts.size() == 2) {
    if (parts[0] == 1 || parts[1] == 1) return general_form(parts[parts[0] == 1 ? 1 : 0]);
  }
  const bool is_sum = term.kind == Term::Kind::Sum;
  if (!is_sum && term.kind != Term::Kind::Product) return size;
  Size total = is_sum ? 0 : 1;
  for (const Size part : parts) {
    total = is_sum ? total + general_form(part) : total * general_form(part);
  }
  return total;
}

/// `a // b` wherever `b` is not 0, which lets a symbol that may be 0 cancel.
Size quotient_of(Size a, Size b) {
  if (!b.is_static() && symbolic::is_integer(a) && symbolic::is_integer(b)) {
    if (const auto quotient = symbolic::Polynomial(a).divide_exactly(b)) {
      return b.expression().table->intern(*quotient);
    }
  }
  return floor_divide(a, b);
}

/// Whether `multiple` is `unit` times something that is at least 2 in the general case.
bool is_general_multiple(Size multiple, Size unit) {
  if (unit == 0) return !multiple.is_static();
  const Size factor = quotient_of(multiple, unit);
  return factor * unit == multiple && (!factor.is_static() || factor.value() > 1);
}

/// Hands out strides to a view's dimensions, from the last to the first.
class ViewFiller {
 public:
  ViewFiller(Shape shape, Sizes& strides) : shape_(shape), strides_(strides), left_(shape.size()) {
    strides.resize(shape.size());
  }

  /// Whether the next dimensions cover exactly a run of `count` elements that lie `step` apart.
  Truth cover(Size count, Size step) {
    Size covered = 1;
    while (left_ > 0) {
      const Size size = shape_[left_ - 1];
      if (size != 1) {
        if (proved(equal(covered, count))) break;
        if (proved(generally_less(count, covered))) return Truth::False;
      }
      strides_[--left_] = covered * step;
      covered *= size;
    }
    return generally_equal(covered, count);
  }

 private:
  Shape shape_;
  Sizes& strides_;
  std::size_t left_;
};

/// Whether a symbolic size could be 0 or 1, for which strides matter less.
bool may_degenerate(Shape sizes) {
  return std::ranges::any_of(
      sizes, [](Size size) { return !size.is_static() && !proved(at_most(2, size)); });
}

}  // namespace

Size product_of(Shape sizes) {
  Size total = 1;
  for (const Size size : sizes) total *= size;
  return total;
}

Size sum_of(Shape sizes) {
  if (sizes.size() < 2) return sizes.empty() ? 0 : sizes.front();
  const std::size_t half = sizes.size() / 2;
  return sum_of(sizes.first(half)) + sum_of(sizes.subspan(half));
}

bool only_splits(Shape from, Shape to) {
  auto next = to.begin();
  return std::ranges::all_of(from, [&](Size size) {
    Size covered = 1;
    while (covered != size && next != to.end()) covered *= *next++;
    return covered == size;
  });
}

std::optional<Sizes> sizes_in(const Datum& list) {
  if (!list.is_list()) return std::nullopt;
  Sizes sizes;
  for (const Datum& item : list.items()) {
    const std::optional<Size> size = item.to_size();
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

Size wrap_index(Size index, Size size) {
  if (index == size - 1) return index;  // It is negative only where there is nothing to index.
  const Truth negative = less(index, 0);
  if (negative != Truth::Unknown) return proved(negative) ? index + size : index;
  return index + (size * minimum(maximum(-index, 0), 1));
}

std::optional<Size> clamp_bound(const Datum& bound, Size size, Size open) {
  if (bound.is_none()) return open;
  // No size comes near these, though its range may be unbounded.
  if (bound.is(Datum::Kind::Int) && bound.as_int() <= Size::kMin) return 0;
  if (bound.is(Datum::Kind::Int) && bound.as_int() >= -Size::kMin) return size;
  const std::optional<Size> index = bound.to_size();
  if (!index) return std::nullopt;
  if (*index == 0) return 0;
  if (proved(less(*index, 0))) return maximum(*index + size, 0);
  return minimum(maximum(wrap_index(*index, size), 0), size);
}

Truth complete_shape(Sizes& shape, Size numel) {
  Size* open = nullptr;
  Size given = 1;
  Truth valid = Truth::True;
  for (Size& size : shape) {
    if (size == -1 && open == nullptr) {
      open = &size;
    } else {
      valid = valid & at_most(0, size);
      given *= size;
    }
  }
  if (open == nullptr) return valid & equal(given, numel);
  if (given == 0 || refuted(valid)) return Truth::False;
  const Size rest = quotient_of(numel, given);
  valid = valid & equal(rest * given, numel);
  if (!refuted(valid)) *open = rest;
  return valid;
}

Sizes flattened(Shape sizes, std::size_t first, std::size_t last) {
  if (sizes.empty()) return {1};
  Sizes shape;
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    if (dim > first && dim <= last) {
      shape.back() *= sizes[dim];
    } else {
      shape.push_back(sizes[dim]);
    }
  }
  return shape;
}

Truth generally_less(Size a, Size b) {
  const Truth recorded = less_as_recorded(a, b);
  if (recorded != Truth::Unknown) return recorded;
  a = general_form(a);
  b = general_form(b);
  if (a == b || is_general_multiple(a, b)) return Truth::False;
  return is_general_multiple(b, a) ? Truth::True : less_as_recorded(a, b);
}

Truth generally_equal(Size a, Size b) {
  const Truth always = equal(a, b);
  if (always != Truth::Unknown) return always;
  return (!generally_less(a, b)) & !generally_less(b, a);
}

Viewability view_strides(const Type& source, Shape shape, Sizes& strides) {
  constexpr Viewability kViewable{Truth::True, Truth::True};
  if (source.rank() == 0 || std::ranges::find(source.sizes, Size(0)) != source.sizes.end()) {
    if (std::ranges::equal(shape, source.sizes)) {
      strides.assign(source.strides.begin(), source.strides.end());
    } else {
      strides = contiguous_strides(shape);
    }
    return kViewable;
  }
  // The source falls into runs of evenly spaced elements, and no new dimension may span two.
  ViewFiller filler(shape, strides);
  Size step = source.strides.back();
  Size count = 1;
  for (std::size_t dim = source.rank(); dim-- > 0;) {
    count *= source.sizes[dim];
    Truth goes_on = Truth::False;
    if (dim > 0) {
      goes_on = source.sizes[dim - 1] == 1 ? Truth::True
                                           : generally_equal(source.strides[dim - 1], count * step);
    }
    if (proved(goes_on)) continue;
    const Truth covered = filler.cover(count, step);
    if (!proved(covered)) {
      const Truth generally = covered | goes_on;
      const bool special = may_degenerate(source.sizes) ||
                           (dim > 0 && !refuted(equal(source.strides[dim - 1], count * step)));
      return {special ? Truth::Unknown : generally, generally};
    }
    if (dim > 0) step = source.strides[dim - 1];
    count = 1;
  }
  return kViewable;
}

}  // namespace reknit::engine
