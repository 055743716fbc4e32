#include "engine/io/pt2/type_writer.h"

namespace reknit::engine::pt2 {

std::string_view TypeWriter::operator()(const Type& type) {
  std::string_view& json = known_[&type];
  if (json.empty()) {
    JsonWriter out;
    type.is_tensor() ? write_tensor(out, type, {}) : write_scalar(out, type.kind, type.scalar);
    json = text_.copy(std::string_view(out.take()));
  }
  return json;
}

void TypeWriter::write_tensor(JsonWriter& out, const Type& type, std::string_view rest) const {
  const auto write_sizes = [&](std::string_view key, std::span<const Size> sizes) {
    out.key(key).begin_list();
    for (const Size size : sizes) write_scalar(out, Type::Kind::Int, size);
    out.end_list();
  };
  out.begin("dtype").integer(static_cast<std::int64_t>(type.dtype));
  write_sizes("sizes", type.sizes);
  out.key("requires_grad").boolean(type.requires_grad);
  write_device(out.key("device"), type.device);
  write_sizes("strides", type.strides);
  write_scalar(out.key("storage_offset"), Type::Kind::Int, type.offset);
  out.key("layout").integer(static_cast<std::int64_t>(type.layout)).raw(rest).end_object();
}

void TypeWriter::write_scalar(JsonWriter& out, Type::Kind kind, Size value) const {
  if (value.is_static()) {
    switch (kind) {
      case Type::Kind::Bool: out.begin("as_bool").boolean(value != 0); break;
      case Type::Kind::Float:
        out.begin("as_float").number(static_cast<double>(value.value()));
        break;
      default: out.begin("as_int").integer(value.value());
    }
    out.end_object();
    return;
  }
  const std::string text = to_srepr(value);
  if (const auto read = archive_->expressions.find(text); read != archive_->expressions.end()) {
    out.raw(read->second);
    return;
  }
  out.begin("as_expr").begin("expr_str").text(text).key("hint");
  if (const std::optional<std::int64_t> example = hint(value); example && kind == Type::Kind::Int) {
    out.begin("as_int").integer(*example).end_object();
  } else {
    out.null();
  }
  out.end_object().end_object();
}

void write_device(JsonWriter& out, Device device) {
  out.begin("type").text(device.kind_name()).key("index");
  (device.index < 0 ? out.null() : out.integer(device.index)).end_object();
}

}  // namespace reknit::engine::pt2
