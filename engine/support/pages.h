#pragma once

#include <cstddef>

namespace reknit::engine {

/// Asks that memory which is about to be filled come in huge pages. Page faults otherwise take
/// longer than the filling. It does nothing for a small range, or where the kernel declines.
void prefer_huge_pages(void* start, std::size_t bytes);

}  // namespace reknit::engine
