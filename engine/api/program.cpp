#include "reknit/program.h"

#include <limits>

#include <fmt/format.h>

#include "engine/io/pt2/pt2.h"
#include "engine/io/text/text.h"
#include "engine/support/mapped_file.h"
#include "engine/support/output_file.h"
#include "engine/support/saving.h"
#include "engine/tools/view/picture.h"

namespace reknit {

Program::Program(std::unique_ptr<engine::Program> program) : program_(std::move(program)) {}
Program::Program(Program&& other) noexcept = default;
Program& Program::operator=(Program&& other) noexcept = default;
Program::~Program() = default;

Program Program::load(const std::filesystem::path& path) {
  auto file = std::make_unique<engine::MappedFile>(path);
  if (engine::require_known_kind(path, file->text()) == Format::Archive) {
    return Program(engine::read_pt2(path, std::move(file)));
  }
  std::string text(file->text());
  file->require_unchanged();
  return parse(std::move(text), path.string());
}

Program Program::parse(std::string text, std::string name) {
  return Program(
      engine::read_graph(std::make_shared<dsl::Source>(std::move(name), std::move(text))));
}

void Program::save(const std::filesystem::path& path) const {
  engine::OutputFile file(path);
  const engine::ProgramSource source{program_->path, format()};
  write(file, source.format_for(file), source.may_be_replaced_by(file));
  file.commit();
}

std::optional<std::string> Program::write(Sink& sink, Format format, bool all_data) const {
  if (format == Format::Archive) return write_pt2(*program_, sink), std::nullopt;
  engine::PrintOptions options;
  if (all_data) options.max_elements = engine::PrintOptions::kAllData;
  const std::string name = sink.name();
  const std::string text = print_graph(*program_, options);
  if (text.size() >= std::numeric_limits<std::uint32_t>::max())
    throw Error(fmt::format("{}: text of 4 GiB could not be read again; write a .pt2", name));
  sink.write(text);

  const std::vector<std::string_view> omitted = omitted_data(*program_, options);
  if (omitted.empty()) return std::nullopt;
  const std::size_t more = omitted.size() - 1;
  return fmt::format("{}: the text leaves out the data of `{}`{}; a .pt2 would keep it", name,
                     omitted.front(), more == 0 ? "" : fmt::format(" and {} more", more));
}

std::string Program::text() const { return engine::print_graph(*program_); }
std::string Program::dot() const { return engine::print_dot(*program_); }
std::string Program::svg() const { return engine::draw_svg(*program_); }

Format Program::format() const {
  return is_from_archive(*program_) ? Format::Archive : Format::Text;
}

Graph Program::graph() const { return {*program_, engine::Graph::kMain.index()}; }

std::size_t Program::node_count() const { return program_->graph.call_count(); }

std::vector<std::string> Program::notes() const { return engine::archive_notes(*program_); }

}  // namespace reknit
