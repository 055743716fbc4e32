#include <system_error>

#include <fmt/core.h>

#include "engine/api/access.h"
#include "engine/cli/commands.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"

namespace reknit::cli {
namespace {

/// Neither need exist yet.
bool name_one_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code unreachable;
  const auto resolved = [&](const std::filesystem::path& path) {
    return weakly_canonical(absolute(path, unreachable), unreachable);
  };
  return resolved(a) == resolved(b) && !unreachable;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string split_summary(Program& constant, const Program& main,
                          const SplitConstCommand& command) {
  const std::size_t edge = engine::Access::program(constant).outputs.size();
  std::string text = fmt::format("{}: {}, {}\n{}: {}, {} ahead of the others\n",
                                 command.constant.string(), counted(constant.node_count(), "node"),
                                 counted(edge, "output"), command.main.string(),
                                 counted(main.node_count(), "node"), counted(edge, "new input"));
  if (constant.node_count() == 0) {
    text += edge == 0 ? "note: nothing is constant\n"
                      : "note: nothing is constant but the weights themselves\n";
  }
  for (const std::string& note : main.notes()) text += fmt::format("note: {}\n", note);
  return text;
}

}  // namespace

ExitStatus run(const SplitConstCommand& command) {
  if (name_one_file(command.constant, command.main))
    throw Error(fmt::format("{}: --const and --main name one file", command.main.string()));
  const Optimizer optimizer = load_optimizer(command.options);
  const Progress progress(command.quiet, "splitting");
  Program main = Program::load(command.input);
  Program constant = optimizer.split_const(main);

  // The input is replaced last, so that a failed write loses nothing.
  const bool replaces_input = name_one_file(command.constant, command.input);
  if (replaces_input) main.save(command.main);
  constant.save(command.constant);
  if (!replaces_input) main.save(command.main);
  if (!command.quiet) print(split_summary(constant, main, command));
  return kDone;
}

}  // namespace reknit::cli
