#pragma once

#include <string>

#include "dsl/sema/library.h"

namespace reknit::engine::check {

bool is_shipped(const dsl::Source& source);

/// The lines of a regression case that load a rule, and run just that and what is `beside` it.
/// Paths start from the working directory.
std::string case_heading(const dsl::Rule& rule, const dsl::Settings& settings,
                         std::string_view beside = {});

}  // namespace reknit::engine::check
