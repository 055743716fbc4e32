#pragma once

#include <optional>

#include <nanobind/nanobind.h>

#include "engine/types/datum.h"
#include "python/native/literals.h"

namespace reknit::python {

namespace nb = nanobind;

/// Translates PyTorch's tensors and sizes, through Python alone: nothing links PyTorch.
class Torch {
 public:
  /// `spell_size` gives the `srepr` of a SymInt, a SymFloat or a SymBool, and the fields of the
  /// Symbols in it that it has not given before.
  Torch(engine::Types& types, nb::callable spell_size);

  /// The type of what a node records as its value. It is Opaque for anything that need not behave
  /// as a plain tensor or scalar does, such as a subclass or a sparse tensor.
  const engine::Type* type_of(nb::handle value);
  /// `(dtype, device, sizes, strides, offset)` for a tensor, `(int | float | bool, value)` for a
  /// scalar, and None for the rest. A symbolic size is its `srepr`.
  static nb::object describe(const engine::Type& type);

 private:
  const engine::Type* tensor_type(nb::handle tensor);
  engine::Size size(nb::handle number);

  engine::Types& types_;
  nb::callable spell_size_;
  nb::module_ torch_ = nb::module_::import_("torch");
  nb::object fake_tensor_ = nb::module_::import_("torch._subclasses").attr("FakeTensor");
  nb::object tensor_ = torch_.attr("Tensor");
  nb::object parameter_ = torch_.attr("nn").attr("Parameter");
  nb::object sym_int_ = torch_.attr("SymInt");
  nb::object sym_float_ = torch_.attr("SymFloat");
  nb::object sym_bool_ = torch_.attr("SymBool");
};

}  // namespace reknit::python
