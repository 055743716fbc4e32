#pragma once

#include <nanobind/nanobind.h>

namespace reknit::python {

/// The tools for rule authors. They give tuples in the order of the fields in reknit/_results.py.
void bind_tools(nanobind::module_& module);

}  // namespace reknit::python
