#include "engine/api/saving.h"

#include <cstdint>
#include <limits>
#include <system_error>

#include <fmt/core.h>

#include "engine/io/text/text.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

std::optional<std::string> write_text(const Program& program, PrintOptions options,
                                      OutputFile& file) {
  const std::string name = file.path().string();
  const std::string text = print_graph(program, options);
  if (text.size() >= std::numeric_limits<std::uint32_t>::max())
    throw Error(fmt::format("{}: text of 4 GiB could not be read again; write a .pt2", name));
  file.write(text);

  const std::vector<std::string_view> omitted = omitted_data(program, options);
  if (omitted.empty()) return std::nullopt;
  const std::size_t more = omitted.size() - 1;
  return fmt::format("{}: the text leaves out the data of `{}`{}; a .pt2 would keep it", name,
                     omitted.front(), more == 0 ? "" : fmt::format(" and {} more", more));
}

}  // namespace

std::optional<FileKind> kind_named_by(const OutputFile& file) {
  if (file.path().extension() == ".pt2") return FileKind::Archive;
  if (file.path().extension() == ".graph") return FileKind::Text;
  if (file.is_stream()) return std::nullopt;
  throw Error(fmt::format("{}: the name must end in .pt2 for an archive, or .graph for text",
                          file.path().string()));
}

FileKind kind_to_write(const Program& program, const OutputFile& file) {
  const FileKind source = is_from_archive(program) ? FileKind::Archive : FileKind::Text;
  const FileKind kind = kind_named_by(file).value_or(source);
  // An archive holds more than any text: other programs, extra files, the nodes' metadata.
  if (source == FileKind::Archive && kind == FileKind::Text && file.leads_to(program.path)) {
    throw Error(
        fmt::format("{}: text would replace the archive that it comes from", file.path().string()));
  }
  return kind;
}

bool may_replace_source(const Program& program, const OutputFile& file) {
  if (!file.replaces_a_file()) return false;
  if (file.leads_to(program.path)) return true;
  // Text that came through a pipe or as a string may have come from any file.
  std::error_code absent;
  return !is_from_archive(program) && !std::filesystem::is_regular_file(program.path, absent);
}

std::optional<std::string> write_program(const Program& program, FileKind kind, bool is_replaced,
                                         OutputFile& file) {
  if (kind == FileKind::Archive) {
    write_pt2(program, file);
    return std::nullopt;
  }
  PrintOptions options;
  if (is_replaced) options.max_elements = PrintOptions::kAllData;
  return write_text(program, options, file);
}

}  // namespace reknit::engine
