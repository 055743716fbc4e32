#include "engine/support/process.h"

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reknit/error.h"

namespace reknit::engine {

std::optional<pid_t> spawn(std::string program, std::string flag, std::array<int, 3> streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int standard = STDIN_FILENO; const int stream : streams)
    posix_spawn_file_actions_adddup2(&actions, stream, standard++);
  const std::array<char*, 3> arguments = {program.data(), flag.data(), nullptr};
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == ENOENT) return std::nullopt;
  if (failure == 0) return child;
  throw Error(
      fmt::format("cannot run `{}`: {}", program, std::generic_category().message(failure)));
}

std::optional<int> wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return status;
}

}  // namespace reknit::engine
