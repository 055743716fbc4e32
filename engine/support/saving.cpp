#include "engine/support/saving.h"

#include <system_error>

#include <fmt/format.h>

#include "reknit/error.h"

namespace reknit::engine {

std::optional<Format> format_named_by(const OutputFile& file) {
  if (file.path().extension() == ".pt2") return Format::Archive;
  if (file.path().extension() == ".graph") return Format::Text;
  if (file.is_stream()) return std::nullopt;
  throw Error(fmt::format("{}: the name must end in .pt2 for an archive, or .graph for text",
                          file.path().string()));
}

Format ProgramSource::format_for(const OutputFile& file) const {
  const Format kind = format_named_by(file).value_or(format);
  // An archive holds more than any text: other programs, extra files, the nodes' metadata.
  if (format == Format::Archive && kind == Format::Text && file.leads_to(path)) {
    throw Error(
        fmt::format("{}: text would replace the archive that it comes from", file.path().string()));
  }
  return kind;
}

bool ProgramSource::may_be_replaced_by(const OutputFile& file) const {
  if (!file.replaces_a_file()) return false;
  if (file.leads_to(path)) return true;
  // Text that came through a pipe or as a string may have come from any file.
  std::error_code absent;
  return format == Format::Text && !std::filesystem::is_regular_file(path, absent);
}

}  // namespace reknit::engine
