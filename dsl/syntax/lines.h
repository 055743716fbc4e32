#pragma once

#include <string_view>
#include <vector>

#include "dsl/source/diagnostics.h"

namespace reknit::dsl {

/// A line as Python means it: it goes on inside brackets and after a backslash.
struct Line {
  std::string_view indent;
  Span span;            // From its first token to its last.
  bool broken = false;  // A mistake in its brackets or quotes has been reported.
};

/// Leaves out lines that hold no token. A file that is not UTF-8 text is reported and has no lines.
std::vector<Line> split_lines(const SourcePtr& source, Diagnostics& diagnostics);

}  // namespace reknit::dsl
