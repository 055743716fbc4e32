#include <optional>

#include "engine/cli/commands.h"
#include "engine/cli/files.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"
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

std::string render(Program& loaded, const std::string& format, const ShowCommand& command,
                   const Outputs& outputs) {
  if (format == "html") {
    const Optimizer optimizer = load_optimizer(command.options);
    outputs.spare_rules(optimizer);
    return optimizer.draw_run(loaded);
  }
  if (format == "dot") return loaded.dot();
  return format == "svg" ? loaded.svg() : loaded.text();
}

}  // namespace

ExitStatus run(const ShowCommand& command) {
  if (command.output.extension() == ".pt2")
    throw Error(command.output.string() + ": `show` writes no archives; `opt` does");
  const std::string format = format_of(command);
  if (command.has_pipeline_flags && format != "html")
    throw Error("only `--format html` runs the pipeline, and takes its flags");
  const Input input(command.input);
  Outputs outputs(input);
  engine::OutputFile* file =
      command.output.empty() || command.output == "-"
          ? nullptr
          : &outputs.open("--output", command.output, Outputs::Role::Account);

  const Progress progress(command.quiet, "drawing");
  Program loaded = input.load();
  if (file == nullptr) {
    input.print_result(render(loaded, format, command, outputs));
    return kDone;
  }
  std::optional<std::string> warning;
  if (format == "text") {
    warning = loaded.write(*file, Format::Text, input.source_of(loaded).may_be_replaced_by(*file));
  } else {
    file->write(render(loaded, format, command, outputs));
  }
  outputs.commit();
  if (warning) print_warning(*warning);
  return kDone;
}

}  // namespace reknit::cli
