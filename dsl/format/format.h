#pragma once

#include <string>

#include "dsl/source/source.h"

namespace reknit::dsl {

/// A rule or graph file with canonical spacing and indentation. Comments, and line breaks inside
/// brackets, stay. Throws Error if the file has syntax errors, or if the result would not have the
/// same tokens and the same tree.
std::string format(const SourcePtr& source);

}  // namespace reknit::dsl
