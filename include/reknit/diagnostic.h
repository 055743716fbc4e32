#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace reknit {

/// A stretch of a rule or graph file. Lines and columns count characters from 1, and the end is
/// just past the last one.
struct Location {
  std::string file;
  std::size_t line = 0;
  std::size_t column = 0;
  std::size_t end_line = 0;
  std::size_t end_column = 0;
};

/// What reknit has to say about one place in a text.
struct Diagnostic {
  enum class Severity : std::uint8_t { Error, Warning, Note };

  Severity severity = Severity::Error;
  /// The kind of thing that it says, such as `syntax` or `unknown-name`; the manual lists them.
  std::string code;
  Location location;
  std::string message;
  std::vector<Diagnostic> notes;  // About other places.
  std::string text;               // As the command prints it, with the line and a caret.
};

}  // namespace reknit
