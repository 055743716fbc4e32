#include "engine/api/access.h"
#include "engine/cli/commands.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"
#include "engine/io/picture/picture.h"
#include "engine/support/output_file.h"

namespace reknit::cli {
namespace {

std::string render(const ShowCommand& command) {
  const Progress progress(command.quiet, "drawing");
  Program loaded = Program::load(command.input);
  const auto is_wanted = [&](const std::string& format) {
    return command.format.empty() ? command.output.extension() == '.' + format
                                  : command.format == format;
  };
  engine::Program& program = engine::Access::program(loaded);
  if (is_wanted("html"))
    return draw_comparison(program, engine::Access::pipeline(load_optimizer(command.options)));
  if (command.has_pipeline_flags)
    throw Error("only `--format html` runs the pipeline, and takes its flags");
  if (is_wanted("dot")) return print_dot(program);
  return is_wanted("svg") ? draw_svg(program) : loaded.text();
}

}  // namespace

ExitStatus run(const ShowCommand& command) {
  if (command.output.extension() == ".pt2")
    throw Error(command.output.string() + ": `show` writes no archives; `opt` does");
  if (std::error_code absent; equivalent(command.input, command.output, absent))
    throw Error(command.output.string() + ": this is the input, which `show` will not replace");
  const std::string text = render(command);
  if (command.output.empty()) {
    print(text);
  } else {
    engine::write_file(command.output, text);
  }
  return kDone;
}

}  // namespace reknit::cli
