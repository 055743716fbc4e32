#pragma once

#include <span>
#include <string_view>

#include "engine/graph/blob.h"
#include "engine/io/zip/writer.h"
#include "engine/types/type.h"

namespace reknit::engine::pt2 {

struct StoredTensor {
  std::string_view path;
  const Blob* blob = nullptr;
  Type type;  // How it lies in the blob.
  bool is_parameter = false;
};

/// Adds an entry that is what `torch.save` makes of a dict of these tensors. Those that share a
/// blob share a storage. Throws Error if a blob is damaged.
void write_pickled_tensors(zip::Writer& zip, std::string_view name,
                           std::span<const StoredTensor> tensors);

}  // namespace reknit::engine::pt2
