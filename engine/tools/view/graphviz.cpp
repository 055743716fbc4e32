#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <sys/wait.h>

#include "engine/support/mapped_file.h"
#include "engine/support/process.h"
#include "engine/tools/view/drawing.h"
#include "reknit/error.h"

namespace reknit::engine::picture {
namespace {

[[noreturn]] void cannot_run(int code) {
  throw Error("cannot run Graphviz's `dot`: " + std::generic_category().message(code));
}

/// A file without a name. Unlike a pipe it never fills up, so neither process waits for the other.
class Scratch {
 public:
  explicit Scratch(std::string_view text = "") : file_(std::tmpfile(), &std::fclose) {
    if (!file_ || std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0)
      cannot_run(errno);
  }

  int descriptor() const { return fileno(file_.get()); }
  std::string read() const {
    return std::string(MappedFile(fmt::format("/dev/fd/{}", descriptor())).text());
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

/// How a process ended, from the status that `waitpid` gives.
std::string ending(int status) {
  if (WIFEXITED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  return fmt::format("signal {} ({})", signal,
                     ::strsignal(signal));  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

std::string run_dot(std::string_view format, std::string_view graphs) {
  const Scratch input(graphs);
  const Scratch output;
  const Scratch errors;
  const std::optional<pid_t> child =
      spawn("dot", fmt::format("-T{}", format),
            {input.descriptor(), output.descriptor(), errors.descriptor()});
  if (!child) {
    throw Error(
        "this format needs Graphviz's `dot`, which is not on the PATH; install the package "
        "`graphviz`");
  }
  const std::optional<int> status = wait_for(*child);
  if (!status) cannot_run(errno);
  if (*status == 0) return output.read();
  const std::string said = errors.read();
  throw Error(fmt::format("Graphviz's `dot` failed with {}{}{}", ending(*status),
                          said.empty() ? "" : ": ", said));
}

}  // namespace reknit::engine::picture
