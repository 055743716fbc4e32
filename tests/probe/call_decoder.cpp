#include "tests/probe/call_decoder.h"

#include <optional>

#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"
#include "reknit/error.h"

namespace reknit::probe {
namespace {

using engine::Datum;

const std::string& text_of(const Json& json) { return json.get_ref<const std::string&>(); }

template <class T>
T recognised(std::optional<T> value) {
  if (!value) throw Error("a dtype, layout, memory format or device has an unknown name");
  return *value;
}

}  // namespace

DecodedCall::DecodedCall(const std::string& line, engine::Types& types)
    : types_(types), json_(Json::parse(line)), op_(&engine::builtin_op(text_of(json_.at("op")))) {
  for (const Json& argument : json_.at("arguments")) arguments_.push_back(decode(argument));
  if (!engine::fits(*op_, arguments_)) throw Error("the arguments do not fit: " + line);
}

Datum DecodedCall::decode(const Json& json) {
  if (json.is_null()) return Datum::none();
  if (json.is_boolean()) return Datum::boolean(json.get<bool>());
  if (json.is_number_integer()) return Datum::integer(json.get<std::int64_t>());
  if (json.is_number_float()) return Datum::real(json.get<double>());
  if (json.is_string()) return Datum::string(text_of(json));
  if (json.is_object()) return decode_object(json);
  std::vector<Datum> items;
  for (const Json& item : json) items.push_back(decode(item));
  return Datum::list(arena_.copy<Datum>(items));
}

Datum DecodedCall::decode_object(const Json& json) {
  if (json.size() > 1) return decode_tensor(json);
  const std::string& key = json.begin().key();
  const Json& value = json.front();
  if (key == "size") {
    return add_value(json, types_.scalar(engine::Type::Kind::Int, decode_size(value)));
  }
  const std::string& text = text_of(value);
  if (key == "float") return Datum::real(std::stod(text));
  if (key == "dtype") return Datum::of(recognised(engine::dtype_named(text)));
  if (key == "layout") return Datum::of(recognised(engine::layout_named(text)));
  if (key == "memory_format") return Datum::of(recognised(engine::memory_format_named(text)));
  return Datum::of(recognised(engine::Device::named(text)));
}

Datum DecodedCall::decode_tensor(const Json& json) {
  std::vector<engine::Size> sizes;
  std::vector<engine::Size> strides;
  for (const Json& size : json.at("sizes")) sizes.push_back(decode_size(size));
  for (const Json& stride : json.at("strides")) strides.push_back(decode_size(stride));
  return add_value(
      json, types_.intern({.dtype = recognised(engine::dtype_named(text_of(json.at("dtype")))),
                           .sizes = sizes,
                           .strides = strides,
                           .offset = decode_size(json.at("offset"))}));
}

engine::Size DecodedCall::decode_size(const Json& json) {
  if (json.is_string()) return types_.symbols().parse(text_of(json));
  return json.get<std::int64_t>();
}

Datum DecodedCall::add_value(const Json& json, const engine::Type* type) {
  sources_.push_back(&json);
  return Datum::value(engine::ValueId(sources_.size() - 1), type);
}

}  // namespace reknit::probe
