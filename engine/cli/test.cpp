#include <atomic>
#include <memory>

#include <fmt/format.h>
#include <unistd.h>

#include "engine/cli/commands.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"
#include "engine/support/output_file.h"
#include "engine/support/spelling.h"

namespace reknit::cli {
namespace {

std::unique_ptr<engine::OutputFile> open_junit(const std::filesystem::path& path) {
  if (path.empty()) return nullptr;
  if (path.extension() == ".cases" || path.extension() == ".rules") {
    throw Error(
        fmt::format("--junit {}: it takes the name of the XML file to write", path.string()));
  }
  if (path != "-") return std::make_unique<engine::OutputFile>(path);
  give_up_standard_output();
  return std::make_unique<engine::OutputFile>(STDOUT_FILENO, "standard output");
}

}  // namespace

ExitStatus run(const TestCommand& command) {
  const std::unique_ptr<engine::OutputFile> junit = open_junit(command.junit);
  for (const std::filesystem::path& path : command.paths) {
    if (junit && junit->leads_to(path))
      throw Error(fmt::format("--junit {}: it holds cases", path.string()));
  }
  std::atomic<double> done = 0;
  const Progress progress(command.quiet, "testing", [&] { return done.load(); });
  const TestReport report =
      run_cases(command.paths, command.options, [&](const CaseResult& result, double share) {
        done = share;
        if (result.kind == CaseResult::Kind::Failed) print(result.text + '\n', Style::Marked);
        if (result.kind == CaseResult::Kind::Broken) print_error(result.text);
      });
  print(report.summary(), Style::Marked);
  if (junit) {
    junit->write(report.junit());
    junit->commit();
  }
  if (report.count(CaseResult::Kind::Broken) != 0) return kBadInput;
  return report.count(CaseResult::Kind::Failed) != 0 || !report.gaps.empty() ? kFaultFound : kDone;
}

void save_cases(const std::filesystem::path& file, const std::vector<std::string>& cases) {
  const std::size_t added = add_cases(file, cases);
  print(fmt::format("{}: {} added{}\n", file.string(), engine::counted(added, "case"),
                    added == 0 ? "" : "; `reknit test --refresh` writes the endings"));
}

}  // namespace reknit::cli
