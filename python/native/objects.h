#pragma once

#include <memory>

#include "engine/types/object.h"
#include "python/native/literals.h"

// Python's objects as rules see them. Each function needs the GIL, which an Object takes by itself.

namespace reknit::python {

/// A literal, a list for a plain list or tuple, and else an Object.
engine::Datum from_python(nb::handle object, engine::Object::Heap heap);

/// The reverse, for a datum that `is_detached`.
nb::object to_python(const engine::Datum& datum);

std::shared_ptr<const engine::Object> wrap(nb::handle object);

}  // namespace reknit::python
