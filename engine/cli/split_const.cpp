#include <array>
#include <optional>

#include <fmt/format.h>

#include "engine/cli/commands.h"
#include "engine/cli/files.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"
#include "engine/support/spelling.h"

namespace reknit::cli {
namespace {

std::string split_summary(const Program& constant, const Program& main,
                          const engine::OutputFile& constant_file,
                          const engine::OutputFile& main_file) {
  const std::size_t edge = constant.graph().outputs().size();
  std::string text =
      fmt::format("{}: {}, {}\n{}: {}, {} ahead of the others\n", constant_file.path().string(),
                  engine::counted(constant.node_count(), "node"), engine::counted(edge, "output"),
                  main_file.path().string(), engine::counted(main.node_count(), "node"),
                  engine::counted(edge, "new input"));
  if (constant.node_count() == 0) {
    text += edge == 0 ? "note: nothing is constant\n"
                      : "note: nothing is constant but the weights themselves\n";
  }
  for (const std::string& note : main.notes()) text += fmt::format("note: {}\n", note);
  return text;
}

}  // namespace

ExitStatus run(const SplitConstCommand& command) {
  const Input input(command.input);
  Outputs outputs(input);
  auto& constant_file = outputs.open("--const", command.constant, Outputs::Role::Program);
  auto& main_file = outputs.open("--main", command.main, Outputs::Role::Program);
  const Optimizer optimizer = load_optimizer(command.options);
  outputs.spare_rules(optimizer);

  const Progress progress(command.quiet, "splitting");
  Program main = input.load();
  const Format constant_kind = input.format_for(main, constant_file);
  const Format main_kind = input.format_for(main, main_file);
  // Each part takes some of the weights, whichever of them replaces the input.
  const engine::ProgramSource source = input.source_of(main);
  const bool is_replaced =
      source.may_be_replaced_by(constant_file) || source.may_be_replaced_by(main_file);
  const Program constant = optimizer.split_const(main);

  const std::array warnings = {constant.write(constant_file, constant_kind, is_replaced),
                               main.write(main_file, main_kind, is_replaced)};
  outputs.commit();
  for (const std::optional<std::string>& warning : warnings) {
    if (warning) print_warning(*warning);
  }
  if (!command.quiet) print(split_summary(constant, main, constant_file, main_file));
  return kDone;
}

}  // namespace reknit::cli
