#pragma once

#include <string>

#include "engine/types/datum.h"

namespace reknit::dsl {

/// Reads the value of `--set name=text` as a thing like the option's `default_value`. A string
/// needs no quotes, a list of strings needs only commas, and a bool may be in lower case. Throws
/// Error.
engine::Datum parse_setting(const std::string& name, const std::string& text,
                            const engine::Datum& default_value, engine::Arena& arena);

}  // namespace reknit::dsl
