#pragma once

#include <string_view>

#include "reknit/optimizer.h"

// All that the command prints. Control characters in users' text never reach the terminal.

namespace reknit::cli {

/// To standard output. Throws Error if that cannot be written.
void print(std::string_view text);
/// To standard error, as `reknit: error: ...`, unless the message begins with a place of its own.
void print_error(std::string_view message);
void print_warning(std::string_view message);

/// Loads rules, and prints what is suspicious in them.
Optimizer load_optimizer(const Options& options);

}  // namespace reknit::cli
