#pragma once

#include <optional>
#include <unordered_map>

#include <nanobind/nanobind.h>

#include "engine/types/datum.h"

namespace reknit::python {

namespace nb = nanobind;

/// Translates the literals of Python and PyTorch. The GIL guards it.
class Literals {
 public:
  /// Absent for a container, and for what the engine has no word for. Text lives in `arena`.
  std::optional<engine::Datum> literal(nb::handle object, engine::Arena& arena);
  /// The reverse of `literal`.
  nb::object object(const engine::Datum& literal) const;
  std::optional<engine::Datum> enumerator(nb::handle object);
  std::optional<engine::Device> device(nb::handle object);

 private:
  nb::module_ torch_ = nb::module_::import_("torch");
  nb::object device_ = torch_.attr("device");
  nb::object enumerations_ =
      nb::make_tuple(torch_.attr("dtype"), torch_.attr("layout"), torch_.attr("memory_format"));

  // Enumerators are singletons, and most graphs have one device.
  std::unordered_map<PyObject*, std::optional<engine::Datum>> enumerators_;
  nb::object last_device_ = nb::none();
  std::optional<engine::Device> last_answer_;
};

Literals& literals();

}  // namespace reknit::python
