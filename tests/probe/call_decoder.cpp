#include "tests/probe/call_decoder.h"

#include <optional>

#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"
#include "reknit/error.h"

namespace reknit::probe {
namespace {

using engine::Datum;
using Json = simdjson::dom::element;

template <class T>
T recognised(std::optional<T> value) {
  if (!value) throw Error("a dtype, layout, memory format or device has an unknown name");
  return *value;
}

}  // namespace

DecodedCall::DecodedCall(const std::string& line, engine::Types& types) : types_(types) {
  const Json call = parser_.parse(line);
  op_ = &engine::builtin_op(call["op"].get_string().value());
  for (const Json argument : call["arguments"]) arguments_.push_back(decode(argument));
  if (!engine::fits(*op_, arguments_)) throw Error("the arguments do not fit: " + line);
}

Datum DecodedCall::decode(Json json) {
  if (json.is_null()) return Datum::none();
  if (json.is_bool()) return Datum::boolean(json.get_bool());
  if (json.is_int64()) return Datum::integer(json.get_int64());
  if (json.is_double()) return Datum::real(json.get_double());
  if (json.is_string()) return Datum::string(json.get_string());
  if (json.is_object()) return decode_object(json);
  std::vector<Datum> items;
  for (const Json item : simdjson::dom::array(json)) items.push_back(decode(item));
  return Datum::list(arena_.copy<Datum>(items));
}

Datum DecodedCall::decode_object(Json json) {
  if (simdjson::dom::object(json).size() > 1) return decode_tensor(json);
  const auto [key, value] = *simdjson::dom::object(json).begin();
  if (key == "size") {
    return add_value(json, types_.scalar(engine::Type::Kind::Int, decode_size(value)));
  }
  const std::string_view text = value.get_string();
  if (key == "float") return Datum::real(std::stod(std::string(text)));
  if (key == "dtype") return Datum::of(recognised(engine::dtype_named(text)));
  if (key == "layout") return Datum::of(recognised(engine::layout_named(text)));
  if (key == "memory_format") return Datum::of(recognised(engine::memory_format_named(text)));
  return Datum::of(recognised(engine::Device::named(text)));
}

Datum DecodedCall::decode_tensor(Json json) {
  std::vector<engine::Size> sizes;
  std::vector<engine::Size> strides;
  for (const Json size : json["sizes"]) sizes.push_back(decode_size(size));
  for (const Json stride : json["strides"]) strides.push_back(decode_size(stride));
  return add_value(json, types_.intern({.dtype = recognised(engine::dtype_named(json["dtype"])),
                                        .sizes = sizes,
                                        .strides = strides,
                                        .offset = decode_size(json["offset"])}));
}

engine::Size DecodedCall::decode_size(Json json) {
  if (json.is_string()) return types_.symbols().parse(json.get_string());
  return json.get_int64().value();
}

Datum DecodedCall::add_value(Json json, const engine::Type* type) {
  sources_.push_back(json);
  return Datum::value(engine::ValueId(sources_.size() - 1), type);
}

}  // namespace reknit::probe
