#pragma once

#include <string>

#include "engine/tools/check/search.h"

namespace reknit::engine::check {

/// What differs, in a sentence without its full stop.
std::string summary_of(const Outcome& outcome);

/// A counterexample as a regression case: its graph with the data, and both results in comments.
/// `settings` are the options that it was found with.
std::string write_case(const dsl::Rule& rule, Counterexample counterexample,
                       const dsl::Settings& settings);

}  // namespace reknit::engine::check
