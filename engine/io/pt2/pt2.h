#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/program.h"
#include "engine/support/mapped_file.h"
#include "reknit/sink.h"

// The archives of `torch.export.save` and `executorch.exir.save`. Every failure is an Error that
// names the file and the cause.

namespace reknit::engine {

/// Tells an archive from text by a file's first bytes, of which a few hundred are enough. Any other
/// file is named for what it is, with what to do about it.
Format require_known_kind(const std::filesystem::path& path, std::string_view head);

/// Weights stay in the file until their bytes are asked for.
std::unique_ptr<Program> read_pt2(const std::filesystem::path& path);
/// The same from a file that is already open, as a pipe must be once its kind has been told.
std::unique_ptr<Program> read_pt2(const std::filesystem::path& path,
                                  std::unique_ptr<const MappedFile> file);

/// The program may come from anywhere. Where its user inputs, or the number of its user outputs,
/// are no longer those of the archive, it takes or returns them one by one; inputs that were added
/// ahead of the others only become leading arguments.
/// If the archive that was read has changed, this fails before the directory is written, so that
/// not even a stream looks whole.
void write_pt2(const Program& program, Sink& sink);

bool is_from_archive(const Program& program);

/// Forgets how the archive nests arguments and results, with its sample inputs. The program then
/// takes its user inputs one by one and returns a tuple.
void forget_call_signature(Program& program);

/// What a user should be told about the archive that a program was read from, a sentence each.
std::vector<std::string> archive_notes(const Program& program);

/// `model.py:12: return self.fc(x)`: the innermost line of the model that made a node, outside
/// `torch.nn` if there is one. Empty if the archive does not say.
std::string source_line(const Program& program, NodeId node);

}  // namespace reknit::engine
