#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/source/source.h"
#include "engine/tools/cases/case_file.h"
#include "engine/tools/lsp/protocol.h"

namespace reknit::engine::lsp {

/// A file's text as the client has it, whose lines end in LF, CRLF or CR.
class Text {
 public:
  explicit Text(std::string bytes);

  const std::string& bytes() const { return bytes_; }
  std::size_t line_count() const { return starts_.size(); }
  /// Without its line break. Empty beyond the end.
  std::string_view line(std::size_t number) const;
  /// From the start of `first` to the end of `last`.
  Range lines(std::size_t first, std::size_t last) const;

  /// Columns are in bytes. What lies beyond the end of a line, or of the text, is at that end.
  Position position(std::size_t line, std::size_t column) const;
  std::size_t column(Position position) const;

  Text edited(Range range, std::string_view replacement) const;

 private:
  std::size_t offset(Position position) const;

  std::string bytes_;
  std::vector<std::size_t> starts_;
  bool is_ascii_;
};

using TextPtr = std::shared_ptr<const Text>;

/// Where a source of the engine lies in a text. A case's rules lie in parts of one.
class Embedding {
 public:
  using Origins = std::vector<cases::Case::RuleLine>;

  /// Without `origins`, the source is the whole text.
  Embedding(const dsl::Source& source, TextPtr text, Origins origins = {});

  Range range(dsl::Span span) const { return {position(span.begin), position(span.end)}; }
  dsl::Span span(const Location& location) const;
  /// Nothing if the position is in none of the source's lines.
  std::optional<std::uint32_t> offset(Position position) const;

 private:
  Position position(std::uint32_t offset) const;
  cases::Case::RuleLine origin(std::size_t line) const;
  std::uint32_t offset(std::size_t line, std::size_t characters) const;

  const dsl::Source* source_;
  TextPtr text_;
  Origins origins_;
  std::vector<std::uint32_t> starts_;  // Of the source's lines.
};

}  // namespace reknit::engine::lsp
