#include "python/native/literals.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "engine/types/strides.h"

namespace reknit::python {
namespace {

using engine::Datum;

std::optional<Datum> enumerator_named(std::string_view name) {
  name.remove_prefix(name.find('.') + 1);
  if (const auto dtype = engine::dtype_named(name)) return Datum::of(*dtype);
  if (const auto layout = engine::layout_named(name)) return Datum::of(*layout);
  if (const auto format = engine::memory_format_named(name)) return Datum::of(*format);
  return std::nullopt;
}

std::string_view copy_text(const nb::str& text, engine::Arena& arena) {
  return arena.copy(nb::cast<std::string_view>(text));
}

}  // namespace

Literals& literals() {
  // It outlives the interpreter, which it could not call to be destroyed.
  static auto* const kLiterals = new Literals();  // NOLINT(cppcoreguidelines-owning-memory)
  return *kLiterals;
}

std::optional<Datum> Literals::enumerator(nb::handle object) {
  const auto [known, is_new] = enumerators_.try_emplace(object.ptr());
  if (is_new) known->second = enumerator_named(nb::str(object).c_str());
  return known->second;
}

std::optional<engine::Device> Literals::device(nb::handle object) {
  if (!object.equal(last_device_)) {
    last_answer_ = engine::Device::of_any_backend(nb::str(object).c_str());
    last_device_ = nb::borrow(object);
  }
  return last_answer_;
}

std::optional<Datum> Literals::literal(nb::handle object, engine::Arena& arena) {
  PyObject* const raw = object.ptr();
  if (std::int64_t number = 0; PyLong_CheckExact(raw) && nb::try_cast(object, number)) {
    return Datum::integer(number);
  }
  if (object.is_none()) return Datum::none();
  if (PyBool_Check(raw)) return Datum::boolean(nb::cast<bool>(object));
  if (PyFloat_CheckExact(raw)) return Datum::real(nb::cast<double>(object));
  if (PyComplex_CheckExact(raw)) return Datum::opaque(copy_text(nb::repr(object), arena));
  if (std::string_view text; PyUnicode_CheckExact(raw) && nb::try_cast(object, text)) {
    return Datum::string(arena.copy(text));
  }
  if (nb::isinstance(object, enumerations_)) return enumerator(object);
  const std::optional<engine::Device> place =
      object.type().is(device_) ? device(object) : std::nullopt;
  return place ? std::optional(Datum::of(*place)) : std::nullopt;
}

nb::object Literals::object(const Datum& literal) const {
  using enum Datum::Kind;
  switch (literal.kind()) {
    case Bool: return nb::bool_(literal.as_bool());
    case Int: return nb::int_(literal.as_int());
    case Float: return nb::float_(literal.as_float());
    case String: return nb::cast(literal.text());
    case Opaque: return nb::module_::import_("builtins").attr("complex")(literal.text());
    case DType: return torch_.attr(name_of(literal.as_dtype()).c_str());
    case Layout: return torch_.attr(name_of(literal.as_layout()).c_str());
    case MemoryFormat: return torch_.attr(name_of(literal.as_format()).c_str());
    case Device: return device_(name_of(literal.as_device()));
    default: return nb::none();
  }
}

}  // namespace reknit::python
