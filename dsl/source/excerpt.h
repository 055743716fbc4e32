#pragma once

#include <string>

#include "dsl/source/source.h"

namespace reknit::dsl {

/// The line on which `span` begins, and a second with a caret under the span.
std::string excerpt(const Source& source, Span span);

}  // namespace reknit::dsl
