#include "engine/cli/terminal.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "engine/support/utf8.h"

namespace reknit::cli {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kBoldRed = "1;31";
constexpr std::string_view kBoldMagenta = "1;35";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value != nullptr ? value : "";
}

bool is_terminal(std::FILE* stream) {
  return ::isatty(fileno(stream)) != 0 && variable("TERM") != "dumb";
}

std::string in_color(std::string_view color, std::string_view text) {
  return fmt::format("\x1b[{}m{}\x1b[m", color, text);
}

std::string marked_line(std::string_view line) {
  if (line.starts_with("@@ ")) return in_color(kBold, line);
  if (line.starts_with("- ")) return in_color(kRed, line);
  const bool is_caret = line.find('^') != std::string_view::npos &&
                        line.find_first_not_of(" ^~") == std::string_view::npos;
  if (is_caret || line.starts_with("+ ")) return in_color(kGreen, line);
  for (const auto& [severity, color] :
       {std::pair(" error:", kBoldRed), std::pair(" warning:", kBoldMagenta)}) {
    const std::size_t place = line.find(fmt::format(":{}", severity)) + 1;
    if (place == 0 || line.starts_with(' ')) continue;
    return in_color(kBold, line.substr(0, place)) + in_color(color, severity) +
           std::string(line.substr(place + std::string_view(severity).size()));
  }
  return std::string(line);
}

std::string for_display(std::string_view text, bool colored) {
  std::string result;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string line = engine::printable(text.substr(0, end));
    result += colored ? marked_line(line) : line;
    result += text.substr(end, 1);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result;
}

/// Keeps the status line out of the way of other output.
class Screen {
 public:
  static Screen& get() {
    static Screen screen;
    return screen;
  }

  bool write(std::FILE* stream, std::string_view text, bool is_status) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(has_status_, is_status && !text.empty())) put(stderr, "\r\x1b[K");
    return put(stream, text);
  }

 private:
  static bool put(std::FILE* stream, std::string_view text) {
    return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
           std::fflush(stream) == 0;
  }

  std::mutex mutex_;
  bool has_status_ = false;
};

bool write_to(std::FILE* stream, std::string_view text, Style style) {
  const bool colored =
      style == Style::Marked && is_terminal(stream) && variable("NO_COLOR").empty();
  return Screen::get().write(stream, for_display(text, colored), false);
}

bool& is_standard_output_taken() {
  static bool is_taken = false;
  return is_taken;
}

void complain(std::string_view severity, std::string_view message) {
  const std::string_view first_line = message.substr(0, message.find('\n'));
  const bool located = first_line.find(": error: ") != std::string_view::npos ||
                       first_line.find(": warning: ") != std::string_view::npos;
  write_to(stderr,
           fmt::format("{}{}{}", located ? "" : fmt::format("reknit: {}: ", severity), message,
                       message.ends_with('\n') ? "" : "\n"),
           Style::Marked);
}

}  // namespace

void print(std::string_view text, Style style) {
  if (is_standard_output_taken()) {
    write_to(stderr, text, style);
  } else if (!write_to(stdout, text, style)) {
    throw Error("standard output: " + std::generic_category().message(errno));
  }
}

void give_up_standard_output() { is_standard_output_taken() = true; }

void print_error(std::string_view message) { complain("error", message); }
void print_warning(std::string_view message) { complain("warning", message); }

bool has_status_line() { return is_terminal(stderr); }

void set_status_line(std::string_view text) {
  // A line that wrapped could not be erased.
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
    text = text.substr(0, size.ws_col - 1U);
  Screen::get().write(stderr, text, true);
}

Optimizer load_optimizer(const Options& options) {
  Optimizer optimizer(options);
  for (const std::string& warning : optimizer.warnings()) print_warning(warning);
  return optimizer;
}

}  // namespace reknit::cli
