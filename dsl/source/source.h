#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reknit/diagnostic.h"

namespace reknit::dsl {

/// A range of bytes in a source's text.
struct Span {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

/// A rule or graph file.
class Source {
 public:
  /// Drops a byte-order mark and turns CRLF and CR into LF. Throws Error if the text is too long
  /// for a Span.
  Source(std::string path, std::string text);

  const std::string& path() const { return path_; }
  const std::string& text() const { return text_; }
  std::string_view text(Span span) const {
    return std::string_view(text_).substr(span.begin, span.end - span.begin);
  }

  /// Counted from 1.
  std::size_t line(Span span) const;
  /// The line on which `span` begins, without its line break.
  Span line_around(Span span) const;
  /// `path:line:column`, where a column is a character.
  std::string place(Span span) const;
  Location locate(Span span) const;

 private:
  std::string path_;
  std::string text_;
  std::vector<std::uint32_t> line_starts_;
};

using SourcePtr = std::shared_ptr<const Source>;

struct Place {
  const Source* source = nullptr;
  Span span;

  std::string_view text() const { return source->text(span); }
  std::string describe() const { return source->place(span); }
};

}  // namespace reknit::dsl
