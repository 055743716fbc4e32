#include "engine/eval/kernels/call.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace reknit::engine::eval {
namespace {

Extents without_ones(Extents sizes) {
  sizes.erase(std::ranges::remove(sizes, 1).begin(), sizes.end());
  return sizes;
}

/// The view with the same dimensions, apart from those of size 1.
Array with_sizes(Array array, const Extents& sizes) {
  if (array.sizes == sizes) return array;
  support_only(without_ones(array.sizes) == without_ones(sizes), "its shape is not as recorded");
  Extents strides(sizes.size(), 0);
  for (std::size_t dim = 0, source = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 1) continue;
    while (array.sizes[source] == 1) ++source;
    strides[dim] = array.strides[source++];
  }
  array.sizes = sizes;
  array.strides = std::move(strides);
  return array;
}

std::int64_t integer_in(const Datum& datum) {
  require(datum.is(Datum::Kind::Int) || datum.is(Datum::Kind::Bool), "an integer is expected");
  return datum.is(Datum::Kind::Int) ? datum.as_int() : static_cast<std::int64_t>(datum.as_bool());
}

double largest_finite(DType dtype) {
  switch (dtype) {
    case DType::Float16: return 65504;
    case DType::BFloat16: return 0x1.fep127;
    case DType::Float32: return std::numeric_limits<float>::max();
    default: return std::numeric_limits<double>::max();
  }
}

bool overflows(const Datum& number, DType dtype) {
  const double value = number.to_double();
  const bool is_real = number.is(Datum::Kind::Float);
  if (category(dtype) == Category::Floating) {
    return std::isfinite(value) && std::abs(value) > largest_finite(dtype);
  }
  if (dtype == DType::Bool || (dtype == DType::Int64 && !is_real)) return false;
  // A negative integer may wrap into uint8.
  if (dtype == DType::UInt8)
    return std::isnan(value) || value < (is_real ? 0 : -255) || value > 255;
  const double half_range = std::ldexp(1, (8 * element_size(dtype)) - 1);
  return std::isnan(value) || value < -half_range || value > half_range - 1;
}

}  // namespace

Datum Call::operator[](std::string_view name) const {
  const std::optional<std::size_t> position = op().position_of(name);
  return position ? arguments()[*position] : Datum::none();
}

Array Call::array(const Datum& argument) const {
  return argument.is_value() ? parts_.tensors[argument.id().index()] : Array(argument);
}

Array Call::scalar(std::string_view name, DType dtype) const {
  const Array given = array(name);
  const Datum number = item(given);
  require(!overflows(number, dtype), "a number does not fit the dtype");
  return cast(Array(number), dtype);
}

Array Call::scalar_tensor(std::string_view name, DType dtype) const {
  return is_half(dtype) ? cast(array(name), dtype) : scalar(name, dtype);
}

std::int64_t Call::integer(std::string_view name, std::int64_t absent) const {
  return has(name) ? integer_in((*this)[name]) : absent;
}

double Call::real(std::string_view name, double absent) const {
  return has(name) ? item(array(name)).to_double() : absent;
}

std::string_view Call::text(std::string_view name) const {
  const Datum argument = (*this)[name];
  return argument.is(Datum::Kind::String) ? argument.text() : std::string_view();
}

Extents Call::integers(std::string_view name) const {
  const Datum argument = (*this)[name];
  Extents all;
  if (argument.is_none()) return all;
  for_each_leaf({&argument, 1}, [&](const Datum& item) { all.push_back(integer_in(item)); });
  return all;
}

Extents Call::integers(std::string_view name, int count, std::int64_t absent) const {
  Extents all = integers(name);
  if (all.size() <= 1) all = Extents(count, all.empty() ? absent : all.front());
  require(std::ssize(all) == count, "a list has the wrong length");
  // Sums and products of a few such values cannot overflow.
  for (const std::int64_t value : all) {
    support_only(value >= INT32_MIN / 2 && value <= INT32_MAX / 2, "an argument is too large");
  }
  return all;
}

const Type& Call::type() const {
  support_only(wants_more(), "the type of its result is not known");
  return *parts_.types[parts_.results.size()];
}

Array Call::output() {
  const Type& next = type();
  Array out =
      Array::empty(machine(), next.dtype, sizes(), extents_of(next.strides), next.offset.value());
  if (!out.is_sole_owner()) copy_into(out.whole_buffer(), 0);  // `as_strided` can see the gaps.
  parts_.results.emplace_back(out);
  return out;
}

void Call::give(Array array) {
  array = with_sizes(std::move(array), sizes());
  Extents strides = extents_of(type().strides);
  if (array.dtype == dtype() && type().offset == 0 && array.is_sole_owner() &&
      array.steps_by(strides)) {
    array.strides = std::move(strides);
    parts_.results.emplace_back(std::move(array));
  } else {
    copy_into(output(), array);
  }
}

void Call::give_sized(Array array) {
  if (wants_more()) return give(std::move(array));
  parts_.results.emplace_back(array.is_sole_owner() ? array : copy_of(array, array.dtype));
}

void Call::give_view(const Array& base) {
  Array view = base;
  view.dtype = dtype();
  view.sizes = sizes();
  view.strides = extents_of(type().strides);
  view.offset = type().offset.value();
  const auto needed = storage_size(view.dtype, view.sizes, view.strides, view.offset);
  require(base.buffer && needed && *needed <= base.buffer->size(),
          "the view reaches beyond its storage");
  parts_.results.emplace_back(std::move(view));
}

DType common_dtype(std::initializer_list<const Array*> operands) {
  using enum ResultType::Standing;
  ResultType result;
  for (const Array* operand : operands) {
    if (operand->is_number()) {
      result.add(operand->is_real() ? DType::Float32 : operand->dtype, Number);
    } else {
      result.add(operand->dtype, operand->rank() == 0 ? NoDimensions : Dimensions);
    }
  }
  return result.dtype();
}

Array widened_real(const Array& array) {
  require(array.is_real(), "it takes only floating-point tensors");
  return widened(array);
}

}  // namespace reknit::engine::eval
