#include "engine/support/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "engine/support/arena.h"

namespace reknit::engine {

void JsonWriter::reserve(std::size_t bytes) {
  out_.reserve(bytes);
  prefer_huge_pages(out_.data(), bytes);
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
  std::array<char, 24> digits{};
  return raw({digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr});
}

JsonWriter& JsonWriter::number(double value) {
  if (std::isnan(value)) return raw("NaN");
  if (std::isinf(value)) return raw(value > 0 ? "Infinity" : "-Infinity");
  const std::string digits = fmt::format("{}", value);
  return put(digits).put(digits.find_first_of(".e") == std::string::npos ? ".0," : ",");
}

JsonWriter& JsonWriter::quote(std::string_view value) {
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' '; };
  const auto is_special = [&](char c) { return c == '"' || c == '\\' || is_control(c); };
  put('"');
  while (true) {
    const auto plain =
        static_cast<std::size_t>(std::ranges::find_if(value, is_special) - value.begin());
    put(value.substr(0, plain));
    if (plain == value.size()) return put('"');
    const char c = value[plain];
    is_control(c) ? put(fmt::format("\\u{:04x}", static_cast<int>(c))) : put('\\').put(c);
    value.remove_prefix(plain + 1);
  }
}

}  // namespace reknit::engine
