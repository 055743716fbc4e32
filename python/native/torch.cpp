#include "python/native/torch.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "engine/types/strides.h"

namespace reknit::python {
namespace {

using engine::Datum;
using engine::Size;
using engine::Type;

nb::object describe_size(Size size) {
  return size.is_static() ? nb::cast(size.value()) : nb::cast(to_srepr(size));
}

nb::list describe_sizes(std::span<const Size> sizes) {
  nb::list spelled;
  for (const Size size : sizes) spelled.append(describe_size(size));
  return spelled;
}

}  // namespace

Torch::Torch(engine::Types& types, nb::callable spell_size)
    : types_(types), spell_size_(std::move(spell_size)) {}

Size Torch::size(nb::handle number) {
  if (PyLong_Check(number.ptr())) return nb::cast<std::int64_t>(number);
  const nb::object spelled = spell_size_(number);
  const nb::object symbols = spelled[1];
  for (const nb::handle fields : symbols) {
    const auto bound = [&](int i) { return nb::cast<std::optional<std::int64_t>>(fields[i]); };
    engine::Symbol symbol = {.name = nb::cast<std::string>(fields[0]),
                             .min = bound(1),
                             .max = bound(2),
                             .hint = bound(3),
                             .from_data = nb::cast<bool>(fields[4])};
    if (!nb::cast<bool>(fields[5])) symbol.lower_unchecked_bound();
    types_.symbols().declare(std::move(symbol));
  }
  return types_.symbols().parse(nb::cast<std::string>(spelled[0]));
}

const Type* Torch::type_of(nb::handle value) {
  using enum Type::Kind;
  const nb::handle kind = value.type();
  if (kind.is(fake_tensor_) || kind.is(tensor_) || kind.is(parameter_)) {
    if (const Type* type = tensor_type(value)) return type;
  }
  if (value.is_none()) return types_.intern({.kind = None});
  if (PyBool_Check(value.ptr())) return types_.scalar(Bool, nb::cast<bool>(value) ? 1 : 0);
  std::int64_t number = 0;
  if (PyLong_CheckExact(value.ptr()) && nb::try_cast(value, number) && number >= Size::kMin) {
    return types_.scalar(Int, number);
  }
  if (kind.is(sym_int_)) return types_.scalar(Int, size(value));
  if (kind.is(sym_float_)) return types_.scalar(Float, size(value));
  if (kind.is(sym_bool_)) return types_.scalar(Bool, size(value));
  return types_.intern({.kind = Opaque, .text = "object"});
}

const Type* Torch::tensor_type(nb::handle tensor) {
  const std::optional<Datum> dtype = literals().enumerator(tensor.attr("dtype"));
  const std::optional<engine::Device> place = literals().device(tensor.attr("device"));
  if (!dtype || !place ||
      literals().enumerator(tensor.attr("layout")) != Datum::of(engine::Layout::Strided) ||
      nb::cast<bool>(tensor.attr("is_nested"))) {
    return nullptr;
  }
  engine::Sizes sizes;
  engine::Sizes strides;
  const auto shape = nb::borrow<nb::tuple>(tensor.attr("shape"));
  const auto steps = nb::borrow<nb::tuple>(tensor.attr("stride")());
  for (const nb::handle item : shape) sizes.push_back(size(item));
  for (const nb::handle item : steps) strides.push_back(size(item));
  return types_.intern({.dtype = dtype->as_dtype(),
                        .device = *place,
                        .sizes = {sizes.data(), sizes.size()},
                        .strides = {strides.data(), strides.size()},
                        .offset = size(tensor.attr("storage_offset")())});
}

nb::object Torch::describe(const Type& type) {
  const auto scalar = [&](const nb::object& example) {
    return nb::make_tuple(example.type(), describe_size(type.scalar));
  };
  switch (type.kind) {
    case Type::Kind::Tensor:
      return nb::make_tuple(literals().object(Datum::of(type.dtype)),
                            literals().object(Datum::of(type.device)), describe_sizes(type.sizes),
                            describe_sizes(type.strides), describe_size(type.offset));
    case Type::Kind::Int: return scalar(nb::int_(0));
    case Type::Kind::Float: return scalar(nb::float_(0.0));
    case Type::Kind::Bool: return scalar(nb::bool_(false));
    default: return nb::none();
  }
}

}  // namespace reknit::python
