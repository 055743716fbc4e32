#pragma once

#include <string>
#include <string_view>

#include "dsl/source/source.h"

namespace reknit::dsl {

/// One line of valid UTF-8, with stand-ins such as `<U+001B>` for whatever is not visible text.
std::string printable(std::string_view text);

/// The line on which `span` begins, and a second with a caret under the span.
std::string excerpt(const Source& source, Span span);

}  // namespace reknit::dsl
