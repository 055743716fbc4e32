#include "reknit/program.h"

#include <fmt/core.h>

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
  const engine::MappedFile file(path);
  if (engine::require_known_kind(path, file.text()) == engine::FileKind::Archive) {
    return Program(engine::read_pt2(path));
  }
  return parse(std::string(file.text()), path.string());
}

Program Program::parse(std::string text, std::string name) {
  return Program(
      engine::read_graph(std::make_shared<dsl::Source>(std::move(name), std::move(text))));
}

void Program::save(const std::filesystem::path& path) const {
  if (path.extension() == ".graph") {
    engine::write_file(path, text());
  } else if (path.extension() == ".pt2") {
    engine::write_pt2(*program_, path);
  } else {
    throw Error(fmt::format("{}: the name must end in .pt2 for an archive, or .graph for text",
                            path.string()));
  }
}

std::string Program::text() const { return engine::print_graph(*program_); }

std::size_t Program::node_count() const { return program_->graph.call_count(); }

std::vector<std::string> Program::notes() const {
  const std::span<const std::string> notes = engine::archive_notes(*program_);
  return {notes.begin(), notes.end()};
}

}  // namespace reknit
