#pragma once

#include <cstddef>
#include <string_view>

#include "dsl/source/diagnostics.h"
#include "dsl/syntax/syntax.h"

namespace reknit::dsl {

/// The greatest depth of an expression's tree, so that whoever walks one may recurse. Brackets
/// count, and so does each link of a chain such as `a + b + c` or `x.f().g()`.
inline constexpr std::size_t kMaxNesting = 100;

/// Whether `word` is one of Python's keywords, which can only name an attribute or an argument.
bool is_reserved(std::string_view word);

/// Parses a rule or graph file. A declaration with a syntax error is reported and left out, and
/// parsing goes on with the next. `a < b < c` comes out as `a < b and b < c`.
syntax::File parse(const SourcePtr& source, Diagnostics& diagnostics);

}  // namespace reknit::dsl
