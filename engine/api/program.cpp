#include "reknit/program.h"

#include "engine/api/saving.h"
#include "engine/io/pt2/pt2.h"
#include "engine/io/text/text.h"
#include "engine/support/mapped_file.h"
#include "engine/support/output_file.h"

namespace reknit {

Program::Program(std::unique_ptr<engine::Program> program) : program_(std::move(program)) {}
Program::Program(Program&& other) noexcept = default;
Program& Program::operator=(Program&& other) noexcept = default;
Program::~Program() = default;

Program Program::load(const std::filesystem::path& path) {
  auto file = std::make_unique<engine::MappedFile>(path);
  if (engine::require_known_kind(path, file->text()) == engine::FileKind::Archive) {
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
  write_program(*program_, kind_to_write(*program_, file), may_replace_source(*program_, file),
                file);
  file.commit();
}

std::string Program::text() const { return engine::print_graph(*program_); }

std::size_t Program::node_count() const { return program_->graph.call_count(); }

std::vector<std::string> Program::notes() const { return engine::archive_notes(*program_); }

}  // namespace reknit
