#pragma once

#include <optional>
#include <string>

#include "engine/graph/program.h"
#include "engine/io/pt2/pt2.h"
#include "engine/support/output_file.h"

// Writing a program so that no data is lost, for `Program::save` and for the command.

namespace reknit::engine {

/// What the file's extension asks for; absent for a stream without one. Throws Error for any other
/// name.
std::optional<FileKind> kind_named_by(const OutputFile& file);

/// That, or else the kind that the program was read from. Throws Error if text would replace the
/// program's archive.
FileKind kind_to_write(const Program& program, const OutputFile& file);

/// Whether `file` replaces what may be the only copy of the program's data.
bool may_replace_source(const Program& program, const OutputFile& file);

/// Does not commit. Text leaves out large data unless the source `is_replaced`, by this file or by
/// another. Returns a warning if it does.
std::optional<std::string> write_program(const Program& program, FileKind kind, bool is_replaced,
                                         OutputFile& file);

}  // namespace reknit::engine
