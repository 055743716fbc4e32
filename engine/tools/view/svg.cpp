#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "engine/tools/view/drawing.h"
#include "reknit/error.h"

namespace reknit::engine::picture {
namespace {

struct Drawing {
  double width = 0;
  double height = 0;
  std::string_view elements;
};

/// What stands before `mark`. Both leave `text`.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos)
    throw Error(fmt::format("Graphviz's `dot` wrote SVG without `{}`", mark));
  const std::string_view before = text.substr(0, at);
  text.remove_prefix(at + mark.size());
  return before;
}

/// Graphviz escapes the `<` in labels, so each mark is markup.
Drawing take_drawing(std::string_view& documents) {
  const auto take_number = [&](std::string_view mark) {
    const std::string_view digits = take_until(documents, mark);
    double number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
  };
  for (const std::string_view mark : {"<svg", "viewBox=\"", " ", " "}) take_until(documents, mark);
  Drawing drawing = {.width = take_number(" "), .height = take_number("\"")};
  take_until(documents, ">");
  drawing.elements = take_until(documents, "</svg>");
  return drawing;
}

}  // namespace

std::string stack_drawings(std::string_view documents, std::size_t count) {
  constexpr double kGap = 16;
  std::vector<Drawing> drawings(count);
  double width = 0;
  for (Drawing& drawing : drawings) {
    drawing = take_drawing(documents);
    width = std::max(width, drawing.width);
  }

  std::string body;
  double top = 0;
  for (const Drawing& drawing : drawings) {
    if (top > 0) {
      body += fmt::format(R"(<path d="M0 {:.0f}h{:.0f}" stroke="gray" stroke-dasharray="2 4"/>)",
                          top - (kGap / 2), width);
    }
    body += fmt::format("<g transform=\"translate({:.0f} {:.0f})\">{}</g>\n",
                        (width - drawing.width) / 2, top, drawing.elements);
    top += drawing.height + kGap;
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}pt" height="{1:.0f}pt" viewBox="0 0 {0:.0f} {1:.0f}">
<rect width="100%" height="100%" fill="white"/>
{2}</svg>
)",
                     width, top - kGap, body);
}

}  // namespace reknit::engine::picture
