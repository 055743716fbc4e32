#include <fmt/format.h>

#include "engine/cli/commands.h"
#include "engine/cli/terminal.h"

namespace reknit::cli {
namespace {

std::string row(const std::string& label, const std::string& description) {
  return description.empty() ? label + '\n' : fmt::format("{:<34} {}\n", label, description);
}

}  // namespace

ExitStatus run(const ListCommand& command) {
  std::string text;
  for (const Stage& stage : load_optimizer(command.options).stages()) {
    if (!text.empty()) text += '\n';
    text += row(stage.name + (stage.enabled ? "" : " (off)"), stage.description);
    for (const Stage::Rule& rule : stage.rules) {
      text +=
          row("  " + rule.name + (rule.phase == 0 ? "" : fmt::format(" (phase {})", rule.phase)) +
                  (stage.enabled && !rule.enabled ? " (off)" : ""),
              rule.description);
    }
    for (const Stage::Option& option : stage.options) {
      text +=
          row(fmt::format("  {}.{}={}", stage.name, option.name, option.value), option.description);
    }
  }
  print(text);
  return kDone;
}

}  // namespace reknit::cli
