#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace reknit::engine {

/// Appends compact JSON. Every value is followed by a comma, which closing a container takes back.
class JsonWriter {
 public:
  /// A key that needs no escapes.
  JsonWriter& key(std::string_view name) { return put('"').put(name).put("\":"); }
  JsonWriter& escaped_key(std::string_view name) { return quote(name).put(':'); }

  /// A value, or any number of members, that are JSON already.
  JsonWriter& raw(std::string_view json) { return json.empty() ? *this : put(json).put(','); }
  JsonWriter& text(std::string_view value) { return quote(value).put(','); }
  JsonWriter& boolean(bool value) { return raw(value ? "true" : "false"); }
  JsonWriter& null() { return raw("null"); }
  JsonWriter& integer(std::int64_t value);
  /// The shortest text that Python reads back as this float: `1.0`, `1e-05`, `NaN`, `-Infinity`.
  JsonWriter& number(double value);

  JsonWriter& begin_object() { return put('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_list() { return put('['); }
  JsonWriter& end_list() { return close(']'); }
  /// Begins an object with its first key.
  JsonWriter& begin(std::string_view name) { return begin_object().key(name); }

  void reserve(std::size_t bytes);
  std::string take() {
    if (out_.ends_with(',')) out_.pop_back();
    return std::exchange(out_, {});
  }

 private:
  template <class Text>
  JsonWriter& put(const Text& piece) {
    out_ += piece;
    return *this;
  }
  JsonWriter& close(char bracket) {
    if (out_.back() == ',') out_.pop_back();
    return put(bracket).put(',');
  }
  JsonWriter& quote(std::string_view value);

  std::string out_;
};

}  // namespace reknit::engine
