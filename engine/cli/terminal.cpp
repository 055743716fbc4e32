#include "engine/cli/terminal.h"

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include <fmt/core.h>

namespace reknit::cli {
namespace {

bool write_to(std::FILE* stream, std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  for (const char c : text) {
    const bool control =
        (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') || c == '\x7f';
    if (control) {
      safe += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      safe += c;
    }
  }
  return std::fwrite(safe.data(), 1, safe.size(), stream) == safe.size() &&
         std::fflush(stream) == 0;
}

void complain(std::string_view severity, std::string_view message) {
  const std::string_view first_line = message.substr(0, message.find('\n'));
  const bool located = first_line.find(": error: ") != std::string_view::npos ||
                       first_line.find(": warning: ") != std::string_view::npos;
  write_to(stderr, fmt::format("{}{}{}", located ? "" : fmt::format("reknit: {}: ", severity),
                               message, message.ends_with('\n') ? "" : "\n"));
}

}  // namespace

void print(std::string_view text) {
  if (!write_to(stdout, text))
    throw Error("standard output: " + std::generic_category().message(errno));
}

void print_error(std::string_view message) { complain("error", message); }
void print_warning(std::string_view message) { complain("warning", message); }

Optimizer load_optimizer(const Options& options) {
  Optimizer optimizer(options);
  for (const std::string& warning : optimizer.warnings()) print_warning(warning);
  return optimizer;
}

}  // namespace reknit::cli
