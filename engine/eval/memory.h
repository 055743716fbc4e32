#pragma once

#include <cstddef>
#include <memory>

#include "engine/graph/blob.h"

namespace reknit::engine::eval {

/// Bytes on the host or on a device, aligned for any dtype. Never null, even if there are none.
using Memory = std::shared_ptr<std::byte>;

/// Uninitialised, and in huge pages if it is large. Throws std::bad_alloc.
Memory allocate_host(std::size_t size);

/// Makes host memory a blob without copying it.
std::shared_ptr<const Blob> blob_over(Memory memory, std::size_t size);

}  // namespace reknit::engine::eval
