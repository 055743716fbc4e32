#include "engine/tools/lsp/text.h"

#include <algorithm>

#include "engine/support/utf8.h"

namespace reknit::engine::lsp {

namespace {

/// In UTF-16, of the character that starts with this byte.
std::uint32_t units_of(char byte) {
  if (!starts_character(byte)) return 0;
  return static_cast<unsigned char>(byte) >= 0xF0 ? 2 : 1;
}

}  // namespace

Text::Text(std::string bytes)
    : bytes_(std::move(bytes)), starts_{0}, is_ascii_(std::ranges::all_of(bytes_, [](char byte) {
        return static_cast<unsigned char>(byte) < 0x80;
      })) {
  for (std::size_t i = 0; i < bytes_.size(); ++i) {
    if (bytes_[i] == '\n' || (bytes_[i] == '\r' && bytes_[i + 1] != '\n')) starts_.push_back(i + 1);
  }
}

std::string_view Text::line(std::size_t number) const {
  if (number >= starts_.size()) return {};
  const std::size_t end = number + 1 < starts_.size() ? starts_[number + 1] : bytes_.size();
  std::string_view text = std::string_view(bytes_).substr(starts_[number], end - starts_[number]);
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

Range Text::lines(std::size_t first, std::size_t last) const {
  return {position(first, 0), position(last, std::string::npos)};
}

Position Text::position(std::size_t line, std::size_t column) const {
  if (line >= starts_.size()) return position(starts_.size() - 1, std::string::npos);
  const std::string_view before = this->line(line).substr(0, column);
  Position result{static_cast<std::uint32_t>(line),
                  is_ascii_ ? static_cast<std::uint32_t>(before.size()) : 0};
  for (const char byte : is_ascii_ ? "" : before) result.character += units_of(byte);
  return result;
}

std::size_t Text::column(Position position) const {
  const std::string_view text = line(position.line);
  std::size_t column = 0;
  for (std::uint32_t units = 0;
       column < text.size() && units + units_of(text[column]) <= position.character; ++column)
    units += units_of(text[column]);
  return column;
}

std::size_t Text::offset(Position position) const {
  return position.line < starts_.size() ? starts_[position.line] + column(position) : bytes_.size();
}

Text Text::edited(Range range, std::string_view replacement) const {
  const std::size_t begin = offset(range.start);
  return Text(
      std::string(bytes_).replace(begin, std::max(begin, offset(range.end)) - begin, replacement));
}

Embedding::Embedding(const dsl::Source& source, TextPtr text, Origins origins)
    : source_(&source), text_(std::move(text)), origins_(std::move(origins)), starts_{0} {
  for (std::uint32_t i = 0; i < source.text().size(); ++i) {
    if (source.text()[i] == '\n') starts_.push_back(i + 1);
  }
}

cases::Case::RuleLine Embedding::origin(std::size_t line) const {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (origins_.empty()) {
    return {line,
            line == 0 && text_->bytes().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0};
  }
  return line < origins_.size()
             ? origins_[line]
             : cases::Case::RuleLine{origins_.back().line, text_->bytes().size()};
}

Position Embedding::position(std::uint32_t offset) const {
  const auto line =
      static_cast<std::size_t>(std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1);
  const auto [number, indent] = origin(line);
  return text_->position(number, indent + offset - starts_[line]);
}

/// Both count from 1.
std::uint32_t Embedding::offset(std::size_t line, std::size_t characters) const {
  const std::string& text = source_->text();
  std::uint32_t at = starts_[std::clamp<std::size_t>(line, 1, starts_.size()) - 1];
  for (; characters > 1 && at < text.size(); --characters)
    at += first_character(std::string_view(text).substr(at)).bytes;
  return at;
}

dsl::Span Embedding::span(const Location& location) const {
  const std::uint32_t begin = offset(location.line, location.column);
  return {begin, std::max(begin, offset(location.end_line, location.end_column))};
}

std::optional<std::uint32_t> Embedding::offset(Position position) const {
  const std::size_t line =
      origins_.empty() ? std::min<std::size_t>(position.line, starts_.size() - 1)
                       : static_cast<std::size_t>(std::ranges::find(origins_, position.line,
                                                                    &cases::Case::RuleLine::line) -
                                                  origins_.begin());
  if (!origins_.empty() && line == origins_.size()) return std::nullopt;
  const std::size_t column = text_->column(position);
  const std::size_t end =
      line + 1 < starts_.size() ? starts_[line + 1] - 1 : source_->text().size();
  return static_cast<std::uint32_t>(
      std::min(starts_[line] + column - std::min(column, origin(line).indent), end));
}

}  // namespace reknit::engine::lsp
