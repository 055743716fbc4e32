#pragma once

#include <optional>

#include "engine/support/output_file.h"

// How to write a program so that no data is lost, for `Program::save` and for the command.

namespace reknit::engine {

/// What the file's extension asks for; absent for a stream without one. Throws Error for any other
/// name.
std::optional<Format> format_named_by(const OutputFile& file);

/// What a program was read from.
struct ProgramSource {
  std::filesystem::path path;
  Format format;

  /// What `file` is named for, or else this format. Throws Error if text would replace the archive.
  Format format_for(const OutputFile& file) const;
  /// Whether `file` replaces what may be the only copy of the program's data.
  bool may_be_replaced_by(const OutputFile& file) const;
};

}  // namespace reknit::engine
