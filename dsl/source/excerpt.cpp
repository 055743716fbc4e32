#include "dsl/source/excerpt.h"

#include <algorithm>

#include <fmt/core.h>

#include "dsl/source/utf8.h"

namespace reknit::dsl {
namespace {

/// Text that is safe to send to a terminal.
struct Shown {
  std::string text;
  std::size_t width = 0;
};

Shown show(std::string_view text) {
  Shown shown;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.valid && !character.is_control()) {
      shown.text += text.substr(0, character.bytes);
      shown.width += character.width();
    } else {
      const auto code = static_cast<std::uint32_t>(character.code);
      std::string stand_in = "    ";
      if (code != '\t') {
        stand_in =
            character.valid ? fmt::format("<U+{:04X}>", code) : fmt::format("<{:02X}>", code);
      }
      shown.text += stand_in;
      shown.width += stand_in.size();
    }
    text.remove_prefix(character.bytes);
  }
  return shown;
}

/// The part of a line that is near `at`, since a graph's line can run to megabytes.
Span window(const Source& source, Span line, std::uint32_t at) {
  constexpr std::uint32_t kReach = 120;
  Span near{at - std::min(at - line.begin, kReach), at + std::min(line.end - at, kReach)};
  while (near.begin < at && !starts_character(source.text()[near.begin])) ++near.begin;
  while (near.end < line.end && !starts_character(source.text()[near.end])) ++near.end;
  return near;
}

}  // namespace

std::string printable(std::string_view text) { return show(text).text; }

std::string excerpt(const Source& source, Span span) {
  const Span line = source.line_around(span);
  const Span near = window(source, line, span.begin);
  const std::string_view opening = near.begin > line.begin ? "..." : "";
  const std::size_t column = opening.size() + show(source.text({near.begin, span.begin})).width;
  const std::size_t width =
      show(source.text({span.begin, std::clamp(span.end, span.begin, near.end)})).width;
  return fmt::format("{}{}{}\n{}^{}", opening, show(source.text(near)).text,
                     near.end < line.end ? "..." : "", std::string(column, ' '),
                     std::string(width == 0 ? 0 : width - 1, '~'));
}

}  // namespace reknit::dsl
