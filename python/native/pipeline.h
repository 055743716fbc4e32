#pragma once

#include <nanobind/nanobind.h>

namespace reknit::python {

/// The options, and the pipeline that they describe.
void bind_pipeline(nanobind::module_& module);

}  // namespace reknit::python
