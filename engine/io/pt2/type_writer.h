#pragma once

#include <string_view>

#include "engine/io/pt2/archive.h"
#include "engine/support/flat_hash.h"
#include "engine/support/json_writer.h"

namespace reknit::engine::pt2 {

/// Describes tensors and scalars as archives do.
class TypeWriter {
 public:
  explicit TypeWriter(const Archive& archive) : archive_(&archive) {}

  /// The JSON of an interned tensor or scalar type.
  std::string_view operator()(const Type& type);
  void write_tensor(JsonWriter& out, const Type& type, std::string_view rest) const;

 private:
  void write_scalar(JsonWriter& out, Type::Kind kind, Size value) const;

  const Archive* archive_;
  FlatMap<const Type*, std::string_view> known_;
  Arena text_;
};

void write_device(JsonWriter& out, Device device);

}  // namespace reknit::engine::pt2
