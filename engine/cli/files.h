#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/cli/terminal.h"
#include "engine/support/input_file.h"
#include "engine/support/output_file.h"
#include "engine/support/saving.h"

// The files of a command, which a failure leaves as they were.

namespace reknit::cli {

/// The file of the program that a command works on; there is one at a time. If it is cut short
/// under its mapping, the process ends with a message and the status for bad input.
class Input {
 public:
  explicit Input(const std::filesystem::path& path);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  Program load() const;
  const engine::InputFile& file() const { return file_; }
  engine::ProgramSource source_of(const Program& program) const {
    return {file_.path(), program.format()};
  }
  /// As the source chooses it, but an archive is kept off a terminal.
  Format format_for(const Program& program, const engine::OutputFile& file) const;
  /// Prints what was found out about the program, unless the file has changed meanwhile.
  void print_result(std::string_view text, Style style = Style::Plain) const;

 private:
  static void on_bus_error(int signal);

  engine::InputFile file_;
  std::string last_words_;  // Worded in advance, since a signal handler cannot.
};

/// The files that a command writes. They are opened before the work, so that a bad name costs
/// none, and committed together after it.
class Outputs {
 public:
  enum class Role : std::uint8_t {
    Program,  // May replace the input.
    Account,  // A report or a picture, which may not.
  };

  explicit Outputs(const Input& input) : input_(&input) {}

  /// `-` is standard output. Refuses a file that another output has. `flag` is for messages.
  engine::OutputFile& open(std::string_view flag, const std::filesystem::path& path, Role role);
  /// Refuses the outputs if one is a file that the rules come from.
  void spare_rules(const Optimizer& optimizer) const;
  void commit();

 private:
  struct Output {
    std::string_view flag;
    std::unique_ptr<engine::OutputFile> file;
  };

  const Input* input_;
  std::vector<Output> outputs_;
};

}  // namespace reknit::cli
