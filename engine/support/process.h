#pragma once

#include <array>
#include <optional>
#include <string>

#include <sys/types.h>

namespace reknit::engine {

/// Starts a program of the PATH, with these descriptors as its standard input, output and error.
/// Absent if there is no such program. Throws Error if it cannot be run.
std::optional<pid_t> spawn(std::string program, std::string flag, std::array<int, 3> streams);

/// Waits for a child to end. Gives the status of `waitpid`, which is absent if that fails.
std::optional<int> wait_for(pid_t child);

}  // namespace reknit::engine
