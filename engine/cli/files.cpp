#include "engine/cli/files.h"

#include <algorithm>
#include <atomic>
#include <csignal>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "engine/cli/commands.h"
#include "engine/cli/heap.h"
#include "engine/support/utf8.h"

namespace reknit::cli {
namespace {

std::atomic<const Input*>& watched_input() {
  static constinit std::atomic<const Input*> input;
  return input;
}

[[noreturn]] void refuse_overwriting(const engine::OutputFile& file, std::string_view flag) {
  throw Error(
      fmt::format("{}: this is an input, which {} will not overwrite", file.path().string(), flag));
}

bool is_standard_output(const engine::OutputFile& file) {
  struct stat status = {};
  return file.is_stream() && file.path() != "/dev/null" && ::fstat(STDOUT_FILENO, &status) == 0 &&
         file.leads_to(status);
}

}  // namespace

// O_PATH takes nothing from a pipe, and does not wait for its writer.
Input::Input(const std::filesystem::path& path)
    : file_(path, O_PATH),
      last_words_(
          fmt::format("reknit: error: {}\n", engine::printable(engine::changed_message(path)))) {
  prepare_heap(file_.status().st_size);
  watched_input() = this;
  static_cast<void>(std::signal(SIGBUS, on_bus_error));
}

Input::~Input() { watched_input() = nullptr; }

void Input::on_bus_error(int signal) {
  const Input* input = watched_input();
  if (input == nullptr || !input->file_.has_changed()) {
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
    return;
  }
  // Several threads may be reading. The first one speaks, and ends them all.
  static constinit std::atomic_flag is_ending;
  while (is_ending.test_and_set()) ::pause();
  [[maybe_unused]] const ssize_t written =
      ::write(STDERR_FILENO, input->last_words_.data(), input->last_words_.size());
  ::_exit(kBadInput);
}

Program Input::load() const {
  try {
    return Program::load(file_.path());
  } catch (const Error&) {
    file_.require_unchanged();  // The truer cause of what looks like damage.
    throw;
  }
}

void Input::print_result(std::string_view text, Style style) const {
  file_.require_unchanged();
  print(text, style);
}

engine::OutputFile& Outputs::open(std::string_view flag, const std::filesystem::path& path,
                                  Role role) {
  auto file = path == "-" ? std::make_unique<engine::OutputFile>(STDOUT_FILENO, "standard output")
                          : std::make_unique<engine::OutputFile>(path);
  if (role == Role::Program) format_named_by(*file);  // Throws for a bad name.
  // A stream is written in place, under the eyes of the reader.
  const struct stat& input = input_->file().status();
  if (S_ISREG(input.st_mode) && file->leads_to(input) &&
      (role != Role::Program || file->is_stream())) {
    refuse_overwriting(*file, flag);
  }
  for (const Output& other : outputs_) {
    if (file->collides_with(*other.file)) {
      throw Error(
          fmt::format("{}: {} and {} name one file", file->path().string(), other.flag, flag));
    }
  }
  if (is_standard_output(*file)) give_up_standard_output();
  return *outputs_.emplace_back(Output{flag, std::move(file)}).file;
}

void Outputs::spare_rules(const Optimizer& optimizer) const {
  for (const std::filesystem::path& path : optimizer.files()) {
    for (const auto& [flag, file] : outputs_) {
      if (file->replaces_a_file() && file->leads_to(path)) refuse_overwriting(*file, flag);
    }
  }
}

void Outputs::commit() {
  const engine::InputFile& input = input_->file();
  std::vector<engine::OutputFile*> files;
  files.reserve(outputs_.size());
  for (const Output& output : outputs_) files.push_back(output.file.get());
  // The input goes last, so that not even a kill takes it before the rest is there.
  const auto over_input = std::ranges::stable_partition(files, [&](const engine::OutputFile* file) {
    return !file->replaces_a_file() || !file->leads_to(input.status());
  });
  input.require_unchanged();
  if (!over_input.empty() && !input.is_in_place())
    throw Error(engine::changed_message(input.path()));
  engine::OutputFile::commit_together(files);
}

Format Input::format_for(const Program& program, const engine::OutputFile& file) const {
  const Format kind = source_of(program).format_for(file);
  if (kind == Format::Archive && file.is_terminal()) {
    throw Error(fmt::format("{}: an archive is not written to a terminal; `show` prints text",
                            file.path().string()));
  }
  return kind;
}

}  // namespace reknit::cli
