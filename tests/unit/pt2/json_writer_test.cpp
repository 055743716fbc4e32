#include "engine/support/json_writer.h"

#include <string>

#include <doctest/doctest.h>

#include "engine/io/pt2/json.h"

namespace reknit::engine::testing {

TEST_CASE("every character is read back from any place in a string of any length") {
  for (std::size_t length = 1; length <= 18; ++length) {
    for (std::size_t at = 0; at < length; ++at) {
      JsonWriter out;
      std::string text(length, 'a');
      out.begin_list();
      for (int code = 0; code < 128; ++code) {
        text[at] = static_cast<char>(code);
        out.text(text);
      }
      Arena arena;
      const auto document = pt2::JsonDocument::of_copy(out.end_list().take(), "text", arena);
      int code = 0;
      for (const pt2::Json item : document.root().items()) {
        text[at] = static_cast<char>(code++);
        REQUIRE(item.text() == text);
      }
      REQUIRE(code == 128);
    }
  }
}

TEST_CASE("borrowed text keeps its place among the pieces") {
  const std::string digits(10'000, '1');
  JsonWriter out;
  std::string expected = "[";
  out.begin_list();
  for (std::size_t size = 1; size < digits.size(); size += 1 + (size / 8)) {
    const std::string_view number = std::string_view(digits).substr(0, size);
    out.begin_list().raw(number).borrow(number).end_list();
    expected.append("[").append(number).append(",").append(number).append("],");
  }
  expected.back() = ']';
  CHECK(out.end_list().take() == expected);
}

}  // namespace reknit::engine::testing
