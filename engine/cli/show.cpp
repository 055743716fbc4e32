#include <algorithm>

#include "engine/api/access.h"
#include "engine/cli/commands.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"
#include "engine/io/picture/picture.h"
#include "engine/support/output_file.h"

namespace reknit::cli {
namespace {

std::string format_of(const ShowCommand& command) {
  if (!command.format.empty()) return command.format;
  const std::string extension = command.output.extension();
  if (extension.empty() || extension == ".graph" || extension == ".txt") return "text";
  if (extension == ".dot" || extension == ".svg" || extension == ".html")
    return extension.substr(1);
  throw Error(command.output.string() +
              ": `show` writes .graph, .dot, .svg and .html; for another name, give --format");
}

std::string render(const ShowCommand& command) {
  const std::string format = format_of(command);
  if (command.has_pipeline_flags && format != "html")
    throw Error("only `--format html` runs the pipeline, and takes its flags");
  const Progress progress(command.quiet, "drawing");
  Program loaded = Program::load(command.input);
  engine::Program& program = engine::Access::program(loaded);
  if (format == "html")
    return draw_comparison(program, engine::Access::pipeline(load_optimizer(command.options)));
  if (format == "dot") return print_dot(program);
  return format == "svg" ? draw_svg(program) : loaded.text();
}

}  // namespace

ExitStatus run(const ShowCommand& command) {
  if (command.output.extension() == ".pt2")
    throw Error(command.output.string() + ": `show` writes no archives; `opt` does");
  const auto is_output = [&](const std::filesystem::path& path) {
    std::error_code absent;
    return equivalent(path, command.output, absent);
  };
  if (is_output(command.input) || std::ranges::any_of(command.options.rule_files, is_output))
    throw Error(command.output.string() + ": this is an input, which `show` will not replace");
  const std::string text = render(command);
  if (command.output.empty()) {
    print(text);
  } else {
    engine::write_file(command.output, text);
  }
  return kDone;
}

}  // namespace reknit::cli
