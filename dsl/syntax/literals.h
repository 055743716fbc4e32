#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dsl/syntax/syntax.h"
#include "engine/types/datum.h"

namespace reknit::dsl {

/// Each of these two completes a leaf that holds a token as it is written, or throws SyntaxError.
void decode_number(syntax::Expr& number);
void decode_string(syntax::Expr& string);

/// `None`, `True`, `nan`, `float32`, `strided`, `channels_last` and their kin.
std::optional<engine::Datum> constant_named(std::string_view name);

/// The value of such a name, of a number that fits int64 or float64, or of a string, whose text
/// points into `expr`. Rules and graphs both read their literals here.
std::optional<engine::Datum> literal_of(const syntax::Expr& expr);

}  // namespace reknit::dsl
