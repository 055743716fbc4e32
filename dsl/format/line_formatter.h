#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace reknit::dsl {

inline constexpr std::size_t kIndentWidth = 4;

/// Appends one logical line, without its last line break. `tokens` point into one text, where the
/// gaps between them show the author's line breaks. `padding` more spaces follow the first colon.
void format_line(std::span<const std::string_view> tokens, std::size_t indent, std::size_t padding,
                 std::string& text);

/// The text between two tokens.
inline std::string_view gap_between(std::string_view before, std::string_view after) {
  return {std::to_address(before.end()), std::to_address(after.begin())};
}

}  // namespace reknit::dsl
