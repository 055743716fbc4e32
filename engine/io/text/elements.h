#pragma once

#include <cstdint>
#include <optional>

#include "engine/types/datum.h"

namespace reknit::engine::text {

/// The bits of one element of a tensor, in the low bytes.
using Element = std::uint64_t;

// These functions take only ordinary dtypes.

/// Rounds to a floating dtype; absent if any other cannot hold the number.
std::optional<Element> element_for(DType dtype, const Datum& number);
/// The number with the fewest digits that gives `element`. For a NaN with a payload, a plain one.
Datum shortest_number(DType dtype, Element element);

}  // namespace reknit::engine::text
