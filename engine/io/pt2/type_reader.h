#pragma once

#include <optional>
#include <string_view>

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/json.h"
#include "engine/io/pt2/text_map.h"

namespace reknit::engine::pt2 {

/// Turns one document's descriptions of tensors and scalars into types.
class TypeReader {
 public:
  struct Tensor {
    const Type* type = nullptr;
    std::string_view rest;
  };

  TypeReader(Types& types, Archive& archive) : types_(&types), archive_(&archive) {}

  /// Must come first, because sizes are simplified with their symbols' ranges.
  void declare_symbols(Json range_constraints, Json main_graph);

  Tensor tensor(Json meta);
  const Type* scalar(Type::Kind kind, Json value);
  const Type* opaque(std::string_view text);
  const Type* none();

 private:
  Tensor parse_tensor(Json meta);
  Size size(Json value);
  Size expression(Json value, std::string_view text);

  Types* types_;
  Archive* archive_;
  // Most descriptions repeat letter for letter.
  FlatMap<std::uint32_t, Tensor> tensors_;  // By fingerprint.
  TextMap<Size> expressions_;
};

Device read_device(Json device);
/// A number, or the string that stands for one that is not finite.
double read_float(Json value);
/// A dtype, a layout or a memory format, which may be newer than reknit.
std::uint8_t read_enum(Json value);

}  // namespace reknit::engine::pt2
