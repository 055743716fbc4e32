#pragma once

#include <cstdint>

namespace reknit::cli {

/// Readies the heap for a program whose file has this size. It sets how the whole process
/// allocates, so it is for the command and not the library, and must precede any second thread.
void prepare_heap(std::int64_t file_bytes);

}  // namespace reknit::cli
