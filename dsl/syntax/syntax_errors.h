#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "dsl/source/source.h"

namespace reknit::dsl {

/// Ends the parse of one line.
struct SyntaxError : std::runtime_error {
  SyntaxError(Span where, const std::string& message) : std::runtime_error(message), span(where) {}

  Span span;
};

/// For a line that goes on with `rest` after the token `previous`, where the grammar needs
/// `expected`. It recognises Python that the language lacks, and says what to write instead.
SyntaxError unexpected(const Source& source, Span previous, Span rest, std::string_view expected);

SyntaxError too_deep(Span span);

}  // namespace reknit::dsl
