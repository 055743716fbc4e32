#include <algorithm>
#include <deque>

#include "engine/cli/commands.h"
#include "engine/cli/terminal.h"
#include "engine/support/mapped_file.h"
#include "engine/support/output_file.h"

namespace reknit::cli {
namespace {

struct Reformatting {
  std::filesystem::path path;
  std::string before;
  std::string after;
};

Reformatting reformat(const std::filesystem::path& path) {
  std::string text(engine::MappedFile(path).text());
  std::string formatted = format_text(text, path);
  return {path, std::move(text), std::move(formatted)};
}

/// No descriptor is held for long, since the files may be thousands.
void write_together(const std::vector<Reformatting>& changes) {
  std::deque<engine::OutputFile> files;
  std::vector<engine::OutputFile*> all;
  for (const Reformatting& change : changes) {
    engine::OutputFile& file = files.emplace_back(change.path);
    if (file.is_stream())
      throw Error(change.path.string() + ": only a regular file can be formatted in place");
    file.write(change.after);
    file.close();
    all.push_back(&file);
  }
  for (const Reformatting& change : changes) {
    if (engine::MappedFile(change.path).text() != change.before)
      throw Error(engine::changed_message(change.path));
  }
  engine::OutputFile::commit_together(all);
}

}  // namespace

/// A file with a mistake does not keep the others from being formatted.
ExitStatus run(const FmtCommand& command) {
  ExitStatus status = kDone;
  std::vector<Reformatting> changes;
  for (const std::filesystem::path& path : command.files) {
    try {
      Reformatting change = reformat(path);
      if (change.after != change.before) changes.push_back(std::move(change));
    } catch (const Error& error) {
      print_error(error.what());
      status = kBadInput;
    }
  }
  if (!command.check) {
    write_together(changes);
    return status;
  }
  for (const Reformatting& change : changes) print(change.path.string() + '\n');
  return std::max(status, changes.empty() ? kDone : kFaultFound);
}

}  // namespace reknit::cli
