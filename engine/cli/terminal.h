#pragma once

#include <cstdint>
#include <string_view>

#include "reknit/reknit.h"

// All that the command prints. Control characters in users' text never reach the terminal, and
// colour is used only on a terminal, unless NO_COLOR is set.

namespace reknit::cli {

enum class Style : std::uint8_t {
  Plain,
  Marked,  // The lines of diffs, the carets under excerpts and severities get their colours.
};

/// To standard output. Throws Error if that cannot be written.
void print(std::string_view text, Style style = Style::Plain);
/// Leaves standard output to a command's result. From now on `print` goes to standard error.
void give_up_standard_output();
/// To standard error, as `reknit: error: ...`, unless the message begins with a place of its own.
void print_error(std::string_view message);
void print_warning(std::string_view message);

/// Whether standard error is a terminal that can redraw a line.
bool has_status_line();
/// Replaces the status line, which any other output erases. Any thread may call it.
void set_status_line(std::string_view text);

/// Loads rules, and prints what is suspicious in them.
Optimizer load_optimizer(const Options& options);

}  // namespace reknit::cli
