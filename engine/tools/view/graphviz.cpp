#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/support/mapped_file.h"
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
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  std::string program = "dot";
  std::string flag = fmt::format("-T{}", format);
  const std::array<char*, 3> arguments = {program.data(), flag.data(), nullptr};
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == ENOENT) {
    throw Error(
        "this format needs Graphviz's `dot`, which is not on the PATH; install the package "
        "`graphviz`");
  }
  if (failure != 0) cannot_run(failure);

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) cannot_run(errno);
  }
  if (status == 0) return output.read();
  const std::string said = errors.read();
  throw Error(fmt::format("Graphviz's `dot` failed with {}{}{}", ending(status),
                          said.empty() ? "" : ": ", said));
}

}  // namespace reknit::engine::picture
