#include "dsl/source/excerpt.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/support/utf8.h"

namespace reknit::dsl {
namespace {

/// The part of a line that is near `at`, since a graph's line can run to megabytes.
Span window(const Source& source, Span line, std::uint32_t at) {
  constexpr std::uint32_t kReach = 120;
  Span near{at - std::min(at - line.begin, kReach), at + std::min(line.end - at, kReach)};
  while (near.begin < at && !engine::starts_character(source.text()[near.begin])) ++near.begin;
  while (near.end < line.end && !engine::starts_character(source.text()[near.end])) ++near.end;
  return near;
}

}  // namespace

std::string excerpt(const Source& source, Span span) {
  const Span line = source.line_around(span);
  const Span near = window(source, line, span.begin);
  const std::string_view opening = near.begin > line.begin ? "..." : "";
  const auto width_of = [&](Span part) {
    return engine::display_width(engine::printable(source.text(part)));
  };
  const std::size_t column = opening.size() + width_of({near.begin, span.begin});
  const std::size_t width = width_of({span.begin, std::clamp(span.end, span.begin, near.end)});
  return fmt::format("{}{}{}\n{}^{}", opening, engine::printable(source.text(near)),
                     near.end < line.end ? "..." : "", std::string(column, ' '),
                     std::string(width == 0 ? 0 : width - 1, '~'));
}

}  // namespace reknit::dsl
