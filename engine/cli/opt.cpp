#include <algorithm>
#include <chrono>
#include <future>

#include "engine/cli/commands.h"
#include "engine/cli/files.h"
#include "engine/cli/progress.h"
#include "engine/cli/report.h"
#include "engine/cli/terminal.h"
#include "engine/support/output_file.h"

namespace reknit::cli {
namespace {

class Stopwatch {
 public:
  /// The seconds since the last lap.
  double lap() {
    const Clock::time_point start = std::exchange(last_, Clock::now());
    return std::chrono::duration<double>(last_ - start).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
};

Program await_input(std::future<Program>& reading, const OptCommand& command) {
  const Progress progress(command.quiet, "reading");
  return reading.get();
}

Report rewrite(Program& program, const Optimizer& optimizer, const OptCommand& command) {
  const Progress progress(command.quiet, "rewriting");
  if (!command.trace) return optimizer.run(program);
  return optimizer.run(program, [](const Firing& firing) { print(firing.text, Style::Marked); });
}

/// An archive that takes long to write is nearly all weights.
std::optional<std::string> write_output(const Program& program, Format format, bool all_data,
                                        Sink& sink, bool quiet) {
  double weights = 1;
  for (const Value& input : program.graph().inputs())
    weights += static_cast<double>(input.state().value_or(Value::State()).bytes);
  const Progress progress(quiet, "writing",
                          [&] { return static_cast<double>(engine::bytes_written()) / weights; });
  return program.write(sink, format, all_data);
}

/// The exit frees everything at once, where destructors would take milliseconds.
void keep_until_exit(Optimizer optimizer, Program program) {
  [[maybe_unused]] static const auto* volatile kept =
      new std::pair(std::move(optimizer), std::move(program));
}

}  // namespace

ExitStatus run(const OptCommand& command) {
  Stopwatch stopwatch;
  Seconds seconds;
  const Input input(command.input);
  Outputs outputs(input);
  engine::OutputFile& output = outputs.open("--output", command.output, Outputs::Role::Program);
  engine::OutputFile* report_file =
      command.report.empty() ? nullptr
                             : &outputs.open("--report", command.report, Outputs::Role::Account);
  // On a thread of its own, if one can be had, while the rules load.
  std::future<Program> reading = std::async([&] { return input.load(); });
  Optimizer optimizer = load_optimizer(command.options);
  outputs.spare_rules(optimizer);
  seconds.rules = stopwatch.lap();

  Program program = await_input(reading, command);
  const Format format = input.format_for(program, output);
  const bool all_data = input.source_of(program).may_be_replaced_by(output);
  seconds.read = stopwatch.lap();
  Report report = rewrite(program, optimizer, command);
  seconds.rewrite = stopwatch.lap();
  input.file().require_unchanged();
  if (auto warning = write_output(program, format, all_data, output, command.quiet))
    report.warnings.push_back(std::move(*warning));
  output.close();
  seconds.write = stopwatch.lap();

  std::ranges::move(program.notes(), std::back_inserter(report.notes));
  if (report_file != nullptr) report_file->write(to_json(report, seconds));
  outputs.commit();
  for (const std::string& warning : report.warnings) print_warning(warning);
  if (!command.quiet) {
    for (const std::string& warning : idle_rule_warnings(report)) print_warning(warning);
    print(summary(report, output.path()));
  }
  if (command.options.profile) print(profile_table(report));
  keep_until_exit(std::move(optimizer), std::move(program));
  return kDone;
}

}  // namespace reknit::cli
