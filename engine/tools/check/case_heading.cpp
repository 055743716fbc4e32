#include "engine/tools/check/case_heading.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "rules/shipped.h"

namespace reknit::engine::check {

bool is_shipped(const dsl::Source& source) {
  return std::ranges::any_of(shipped_files(),
                             [&](const ShippedFile& file) { return file.text == source.text(); });
}

std::string case_heading(const dsl::Rule& rule, const dsl::Settings& settings,
                         std::string_view beside) {
  const dsl::Source& source = *rule.place.source;
  // Rules that come from no file are named after their set.
  const bool is_inline = !rule.shipped && source.path() == rule.set;
  const std::string set = is_inline ? "rules" : rule.set;
  std::string text;
  if (is_inline) {
    text = "rules:\n";
    for (const auto line : std::views::split(source.text(), '\n')) {
      text +=
          line.empty() ? "\n" : fmt::format("    {}\n", std::string_view(line.begin(), line.end()));
    }
  } else if (!rule.shipped) {
    text = fmt::format("load: {}\n", source.path());
  }
  text += fmt::format("only: {}.{}{}{}\n", set, rule.name, beside.empty() ? "" : ", ", beside);
  for (const auto& [name, value] : settings) {
    const bool is_own = name.starts_with(rule.set + '.');
    text += fmt::format("set: {}={}\n", is_own ? set + name.substr(rule.set.size()) : name, value);
  }
  return text;
}

}  // namespace reknit::engine::check
