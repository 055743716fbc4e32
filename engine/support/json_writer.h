#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/arena.h"

namespace reknit::engine {

/// Appends compact JSON. Every value is followed by a comma, which closing a container takes back.
/// The text grows in pieces that never move.
class JsonWriter {
 public:
  /// A key that needs no escapes.
  [[gnu::always_inline]] JsonWriter& key(std::string_view name) { return put("\"", name, "\":"); }
  JsonWriter& escaped_key(std::string_view name) { return quote(name, "\":"); }

  /// A value, or any number of members, that are JSON already.
  [[gnu::always_inline]] JsonWriter& raw(std::string_view json) {
    return json.empty() ? *this : put("", json, ",");
  }
  /// The same without a copy, for text that outlives the writer.
  JsonWriter& borrow(std::string_view json);
  JsonWriter& text(std::string_view value) { return quote(value, "\","); }
  /// Text that needs no escapes.
  JsonWriter& word(std::string_view value) { return put("\"", value, "\","); }
  JsonWriter& boolean(bool value) { return value ? raw("true") : raw("false"); }
  JsonWriter& null() { return raw("null"); }
  JsonWriter& integer(std::int64_t value);
  /// The shortest text that Python reads back as this float: `1.0`, `1e-05`, `NaN`, `-Infinity`.
  JsonWriter& number(double value);

  JsonWriter& begin_object() { return put("{"); }
  JsonWriter& end_object() { return close("},"); }
  JsonWriter& begin_list() { return put("["); }
  JsonWriter& end_list() { return close("],"); }
  /// Begins an object with its first key.
  [[gnu::always_inline]] JsonWriter& begin(std::string_view name) {
    return put("{\"", name, "\":");
  }

  /// Ends the text, and gives it in pieces that live as long as the writer.
  std::span<const std::string_view> finish();
  /// Ends the text, and gives it whole.
  std::string take();

 private:
  /// Once this is inlined, a literal is a store or two.
  [[gnu::always_inline]] JsonWriter& put(std::string_view first, std::string_view second = "",
                                         std::string_view third = "") {
    char* to = room(first.size() + second.size() + third.size());
    cursor_ = copy(third, copy(second, copy(first, to)));
    return *this;
  }
  [[gnu::always_inline]] static char* copy(std::string_view part, char* to) {
    std::char_traits<char>::copy(to, part.data(), part.size());
    return to + part.size();
  }
  char* room(std::size_t bytes) {
    const auto left = static_cast<std::size_t>(limit_ - cursor_);
    if (left < bytes) [[unlikely]]
      grow(bytes);
    return cursor_;
  }
  [[gnu::always_inline]] JsonWriter& close(std::string_view bracket) {
    if (cursor_[-1] == ',') --cursor_;
    return put(bracket);
  }
  /// `ending` is the closing quote and one more character.
  JsonWriter& quote(std::string_view value, const char* ending);
  void put_escaped(std::string_view value);
  void grow(std::size_t bytes);
  void end_piece();

  Arena memory_;
  std::vector<std::string_view> pieces_;
  char* start_ = nullptr;  // Of the piece that is being written.
  char* cursor_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace reknit::engine
