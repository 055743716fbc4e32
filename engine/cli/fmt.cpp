#include <algorithm>

#include "dsl/format.h"
#include "engine/cli/commands.h"
#include "engine/cli/terminal.h"
#include "engine/support/mapped_file.h"
#include "engine/support/output_file.h"

namespace reknit::cli {
namespace {

ExitStatus format_file(const std::filesystem::path& path, bool check) {
  const std::string text(engine::MappedFile(path).text());
  const std::string formatted = dsl::format(std::make_shared<dsl::Source>(path.string(), text));
  if (formatted == text) return kDone;
  if (check) {
    print(path.string() + '\n');
    return kFaultFound;
  }
  engine::write_file(path, formatted);
  return kDone;
}

}  // namespace

/// A bad file does not keep the others from being formatted.
ExitStatus run(const FmtCommand& command) {
  ExitStatus status = kDone;
  for (const std::filesystem::path& path : command.files) {
    try {
      status = std::max(status, format_file(path, command.check));
    } catch (const Error& error) {
      print_error(error.what());
      status = kBadInput;
    }
  }
  return status;
}

}  // namespace reknit::cli
