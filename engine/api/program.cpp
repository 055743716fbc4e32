#include "reknit/program.h"

#include <limits>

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
  auto file = std::make_unique<engine::MappedFile>(path);
  if (engine::require_known_kind(path, file->text()) == engine::FileKind::Archive) {
    return Program(engine::read_pt2(path, std::move(file)));
  }
  return parse(std::string(file->text()), path.string());
}

Program Program::parse(std::string text, std::string name) {
  return Program(
      engine::read_graph(std::make_shared<dsl::Source>(std::move(name), std::move(text))));
}

void Program::save(const std::filesystem::path& path) const {
  if (path.extension() == ".graph") {
    // Text leaves out large data, but not where it would replace the only copy.
    engine::PrintOptions options;
    if (std::error_code absent; std::filesystem::equivalent(path, program_->path, absent)) {
      options.max_elements = std::numeric_limits<std::size_t>::max();
    }
    engine::write_file(path, engine::print_graph(*program_, options));
  } else if (path.extension() == ".pt2") {
    engine::write_pt2(*program_, path);
  } else {
    throw Error(fmt::format("{}: the name must end in .pt2 for an archive, or .graph for text",
                            path.string()));
  }
}

std::string Program::text() const { return engine::print_graph(*program_); }

std::size_t Program::node_count() const { return program_->graph.call_count(); }

std::vector<std::string> Program::notes() const { return engine::archive_notes(*program_); }

}  // namespace reknit
