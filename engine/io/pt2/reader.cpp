#include <new>
#include <string>

#include <fmt/format.h>

#include "engine/graph/audit.h"
#include "engine/io/pt2/executorch.h"
#include "engine/io/pt2/layout.h"
#include "engine/io/pt2/pt2.h"
#include "engine/io/pt2/readers.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace pt2 {
namespace {

/// Requires a schema that reknit reads, and says whether it is ExecuTorch's. Old versions of torch
/// have its number too, but no list of verifiers.
bool has_exir_schema(Json model, const Parts& parts) {
  constexpr std::int64_t kMajor = 8;
  constexpr std::int64_t kExirMajor = 5;
  const Json major = model["schema_version"]["major"];
  if (major.integer() == kMajor) return false;
  if (major.integer() == kExirMajor && parts.model->name == kFlatModel && model.find("verifiers"))
    return true;
  major.fail(
      fmt::format("the schema is version {}; reknit reads version {}, which torch.export.save "
                  "writes since torch 2.7, and version {} as executorch.exir.save writes it",
                  major.integer(), kMajor, kExirMajor));
}

/// A program may claim the dialect, and yet be spelled in ATen alone.
bool has_edge_ops(Json model, const ExecuTorchForm& form) {
  const std::optional<Json> verifiers = model.find("verifiers");
  if (!verifiers) return false;
  for (const Json verifier : verifiers->items()) {
    if (verifier.text() == "EDGE")
      return form.has_exir_schema || model.raw().find("executorch") != std::string_view::npos;
  }
  return false;
}

/// Reads what lies around the graph and its signature.
void read_surroundings(Json model, Program& program, Archive& archive) {
  archive.rest =
      model.members_except("graph_module", "range_constraints", "verifiers", "guards_code");
  if (const std::optional<Json> guards = model.find("guards_code")) archive.guards = guards->raw();
  if (const std::optional<Json> verifiers = model.find("verifiers")) {
    archive.verifiers = verifiers->raw();
    for (const Json verifier : verifiers->items()) {
      program.dialect.functional |= verifier.text() == "ATEN" || verifier.text() == "EDGE";
      program.dialect.fixed_dim_orders |= verifier.text() == "EDGE";
    }
  }
  program.dialect.core = program.dialect.copying_views = archive.executorch.has_edge_ops;
  archive.functional = program.dialect.functional;
  archive.module_rest =
      model["graph_module"].members_except("graph", "signature", "module_call_graph", "metadata");
}

void read_model(Json model, const Parts& parts, Program& program, Archive& archive) {
  read_surroundings(model, program, archive);
  const Json graph_module = model["graph_module"];
  TagsByName tags;
  if (const std::optional<Json> metadata = graph_module.find("metadata")) {
    archive.module_metadata = metadata->raw();
    tags = read_value_tags(*metadata, program.text);
  }

  TypeReader types(program.types, archive);
  types.declare_symbols(model["range_constraints"], graph_module["graph"]);
  read_graph(graph_module["graph"], tags, types, program, archive);
  for (const Symbol* symbol : program.types.symbols().declared())
    archive.symbols.insert(symbol->name);
  archive.call_count = program.graph.call_count();
  archive.output_count = program.graph.outputs(Graph::kMain).size();
  read_payloads(parts, archive);
  read_signature(graph_module["signature"], program, archive);
  read_module_calls(graph_module["module_call_graph"], program, archive);
  program.gradients = program.dialect.fixed_dim_orders ? Gradients::Never : Gradients::Possibly;
  audit(program, program.dialect.fixed_dim_orders ? Guarantee::AllStrides : Guarantee::InputSizes);
}

std::unique_ptr<Program> read_archive(const std::filesystem::path& path,
                                      std::unique_ptr<const MappedFile> file) {
  auto program = std::make_unique<Program>();
  const auto archive = std::make_shared<Archive>();
  program->path = path.string();
  program->container = std::make_shared<ArchiveContainer>(archive, true);
  archive->source = std::make_shared<Source>(std::move(file));

  Source& source = *archive->source;
  if (require_known_kind(path, source.file->text()) != Format::Archive) {
    throw Error(
        fmt::format("{}: this is text, not an archive of torch.export.save", program->path));
  }
  const zip::Reader& zip = source.zips.emplace_back(source.file->text(), program->path);
  const Parts parts = find_parts(zip, *archive);
  const std::string place = fmt::format("{}: {}", program->path, parts.model->name);
  std::optional<JsonDocument> model(std::in_place, source.read(zip, *parts.model), place,
                                    archive->text);
  const auto continue_with = [&](std::string json) {
    const std::size_t size = json.size();
    json.append(JsonDocument::kPadding, ' ');
    const std::string_view kept = source.inflated.emplace_back(std::move(json));
    model.emplace(kept.substr(0, size), place, archive->text);
  };
  ExecuTorchForm& form = archive->executorch;
  form.has_exir_schema = has_exir_schema(model->root(), parts);
  form.has_edge_ops = has_edge_ops(model->root(), form);
  if (form.has_exir_schema) continue_with(from_exir_schema(model->root(), form));
  if (form.has_edge_ops) continue_with(unwrap_edge_calls(model->root(), form));
  read_model(model->root(), parts, *program, *archive);
  return program;
}

}  // namespace
}  // namespace pt2

std::unique_ptr<Program> read_pt2(const std::filesystem::path& path) {
  return read_pt2(path, std::make_unique<MappedFile>(path));
}

std::unique_ptr<Program> read_pt2(const std::filesystem::path& path,
                                  std::unique_ptr<const MappedFile> file) {
  try {
    return pt2::read_archive(path, std::move(file));
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("{}: there is not enough memory to read it", path.string()));
  }
}

}  // namespace reknit::engine
