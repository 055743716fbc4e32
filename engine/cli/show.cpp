#include "engine/cli/commands.h"
#include "engine/cli/terminal.h"

namespace reknit::cli {

ExitStatus run(const ShowCommand& command) {
  print(Program::load(command.input).text());
  return kDone;
}

}  // namespace reknit::cli
