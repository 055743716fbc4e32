#pragma once

#include <string>
#include <string_view>

#include "dsl/syntax/syntax.h"

namespace reknit::dsl {

/// Each of these two completes a leaf that holds a token as it is written, or throws SyntaxError.
void decode_number(syntax::Expr& number);
void decode_string(syntax::Expr& string);

/// A string literal that stands for `text`.
std::string quote(std::string_view text);

}  // namespace reknit::dsl
