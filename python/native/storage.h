#pragma once

#include <memory>

#include <nanobind/nanobind.h>

#include "engine/graph/blob.h"

namespace reknit::python {

namespace nb = nanobind;

/// A blob as Python holds it.
struct Storage {
  std::shared_ptr<const engine::Blob> blob;
};

/// A blob over PyTorch's memory. `load` gives the `size` bytes as a tensor on the CPU, and is
/// called only if they are read.
std::shared_ptr<const engine::Blob> borrow_storage(std::size_t size, nb::callable load);

/// The blob's bytes as a tensor that keeps it alive, without a copy. Those that were borrowed are
/// given back over PyTorch's own storage.
nb::object lend_storage(std::shared_ptr<const engine::Blob> blob);

}  // namespace reknit::python
