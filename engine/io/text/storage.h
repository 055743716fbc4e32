#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/graph/blob.h"
#include "engine/io/text/literals.h"

// The contents of a stored tensor: its elements, or the bytes of its whole storage.

namespace reknit::engine::text {

/// Whether every element of a tensor of this type lies in a storage of `bytes`.
bool lies_within(const Type& stored, std::size_t bytes);

/// From nested lists, one flat list, or a number for all elements.
std::shared_ptr<const Blob> read_elements(const Expr& elements, const Type& stored);
/// Absent unless `read_elements` would give back the very same bytes.
std::optional<std::string> print_elements(const Blob& blob, const Type& stored);

/// A string of hexadecimal digits.
std::shared_ptr<const Blob> read_bytes(const Expr& digits);
std::string print_bytes(const Blob& blob);

}  // namespace reknit::engine::text
