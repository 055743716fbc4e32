#include "dsl/source/source.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "engine/support/utf8.h"
#include "reknit/error.h"

namespace reknit::dsl {
namespace {

void unify_line_breaks(std::string& text) {
  std::size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (std::size_t i = kept; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

Source::Source(std::string path, std::string text)
    : path_(std::move(path)), text_(std::move(text)), line_starts_{0} {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.size() >= std::numeric_limits<std::uint32_t>::max()) {
    throw Error(fmt::format("{}: a text file must be smaller than 4 GiB", path_));
  }
  if (text_.starts_with(kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
  unify_line_breaks(text_);
  for (std::size_t at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1)) {
    line_starts_.push_back(static_cast<std::uint32_t>(at + 1));
  }
}

std::size_t Source::line(Span span) const {
  return std::ranges::upper_bound(line_starts_, span.begin) - line_starts_.begin();
}

Span Source::line_around(Span span) const {
  const std::size_t number = line(span);
  const std::size_t end = number < line_starts_.size() ? line_starts_[number] - 1 : text_.size();
  return {line_starts_[number - 1], static_cast<std::uint32_t>(end)};
}

Location Source::locate(Span span) const {
  const auto column = [&](std::uint32_t at) -> std::size_t {
    return 1 + std::ranges::count_if(text({line_around({at}).begin, at}), engine::starts_character);
  };
  const std::uint32_t end = std::clamp<std::uint32_t>(span.end, span.begin, text_.size());
  return {path_, line(span), column(span.begin), line({end}), column(end)};
}

std::string Source::place(Span span) const {
  const Location location = locate({span.begin, span.begin});
  return fmt::format("{}:{}:{}", path_, location.line, location.column);
}

}  // namespace reknit::dsl
