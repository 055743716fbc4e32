#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "engine/io/pt2/call_writer.h"
#include "engine/io/pt2/executorch.h"
#include "engine/io/pt2/graph_writer.h"
#include "engine/io/pt2/payload_writer.h"
#include "engine/io/pt2/pt2.h"
#include "engine/io/pt2/signature_writer.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace pt2 {
namespace {

/// Works out all of an archive before a byte of it is written.
class ArchiveWriter {
 public:
  ArchiveWriter(const Program& program, const Archive& archive)
      : program_(&program),
        archive_(&archive),
        modules_(plan_modules(program, archive)),
        payloads_(program, archive, modules_) {
    JsonWriter& out = json_;
    write_graph_module(out.begin("graph_module"));
    write_ranges(out.key("range_constraints"));
    out.key("verifiers");
    if (program.dialect.functional == archive.functional && !archive.verifiers.empty()) {
      out.raw(archive.verifiers);
    } else {
      out.raw(program.dialect.functional ? R"(["ATEN"])" : R"(["TRAINING"])");
    }
    if (keeps_arguments_ && !archive.guards.empty()) out.key("guards_code").raw(archive.guards);
    model_ = out.raw(archive.rest).end_object().finish();
    const ExecuTorchForm& form = archive.executorch;
    if (form.has_edge_ops) respell([&](Json model) { return wrap_edge_calls(model, form); });
    if (form.has_exir_schema)
      respell([&](Json model) { return to_exir_schema(model, form, program.types.symbols()); });
  }

  void write(zip::Writer& zip) const {
    if (archive_->executorch.has_exir_schema) return write_flat(zip);
    const std::string& root = archive_->root;
    payloads_.write(zip);
    zip.add(fmt::format("{}models/{}.json", root, archive_->model), model_);
    write_samples(zip, fmt::format("{}data/sample_inputs/{}.pt", root, archive_->model));
    for (const auto& [name, content] : kFixedEntries) zip.add(root + std::string(name), content);
    for (const auto& [name, entry] : archive_->others) {
      zip.copy(root + name, *entry, *archive_->source->file);
    }
  }

 private:
  template <class Step>
  void respell(const Step& step) {
    std::string json;
    for (const std::string_view piece : model_) json += piece;
    const std::size_t size = json.size();
    json.append(JsonDocument::kPadding, ' ');
    Arena text;
    respelled_ = step(JsonDocument({json.data(), size}, archive_->model, text).root());
    whole_ = respelled_;
    model_ = {&whole_, 1};
  }

  void write_flat(zip::Writer& zip) const {
    zip.add(kFlatModel, model_);
    payloads_.write_pickles(zip);
    write_samples(zip, kFlatSamples);
    for (const zip::Entry& entry : archive_->source->zips.front().entries()) {
      const bool is_written = entry.name == kFlatModel || entry.name == kFlatSamples ||
                              std::ranges::count(kFlatPickles, entry.name) != 0;
      if (!is_written) zip.copy(entry.name, entry, *archive_->source->file);
    }
  }

  void write_samples(zip::Writer& zip, std::string_view name) const {
    if (keeps_arguments_ && archive_->sample_inputs != nullptr) {
      zip.copy(name, *archive_->sample_inputs, *archive_->source->file);
    } else {
      zip.add(name, "");
    }
  }

  void write_graph_module(JsonWriter& out) {
    const std::vector<std::size_t> order = output_order(*program_);
    GraphWriter graph(*program_, *archive_, payloads_.paths(), modules_.stacks, out);
    out.begin("graph");
    graph.write(order);
    out.key("signature");
    SignatureWriter(*program_, *archive_, graph.names(), payloads_, out).write(order);
    const CallWriter calls(*program_, *archive_, graph.names());
    calls.write(out.key("module_call_graph"), modules_);
    keeps_arguments_ = calls.keeps_arguments();
    out.key("metadata").raw(graph.module_metadata()).raw(archive_->module_rest).end_object();
  }

  /// An archive's own ranges stay, even those that nothing mentions now: PyTorch only warns of
  /// them. A static part of its program has no use for any.
  void write_ranges(JsonWriter& out) const {
    out.begin_object();
    if (keeps_arguments_ || !program_->types.symbols().declared().empty()) {
      for (const auto& [name, range] : archive_->ranges) out.escaped_key(name).raw(range);
    }
    for (const Symbol* symbol : program_->types.symbols().declared()) {
      if (archive_->symbols.contains(symbol->name)) continue;
      out.escaped_key(symbol->name).begin("min_val");
      (symbol->min ? out.integer(*symbol->min) : out.null()).key("max_val");
      (symbol->max ? out.integer(*symbol->max) : out.null()).end_object();
    }
    out.end_object();
  }

  const Program* program_;
  const Archive* archive_;
  ModulePlan modules_;
  PayloadWriter payloads_;
  bool keeps_arguments_ = false;
  JsonWriter json_;
  std::span<const std::string_view> model_;  // Most of it is metadata that stays in the input.
  std::string respelled_;                    // For ExecuTorch, all of it,
  std::string_view whole_;                   // as its one piece.
};

}  // namespace
}  // namespace pt2

void write_pt2(const Program& program, Sink& sink) {
  const pt2::ArchiveContainer* container = pt2::container_of(program);
  const auto archive =
      container != nullptr ? container->archive : std::make_shared<const pt2::Archive>();
  const auto require_source_unchanged = [&] {
    if (archive->source) archive->source->file->require_unchanged();
  };
  require_source_unchanged();
  std::unique_ptr<pt2::ArchiveWriter> writer;
  try {
    writer = std::make_unique<pt2::ArchiveWriter>(program, *archive);
  } catch (const Error& error) {
    require_source_unchanged();
    throw Error(fmt::format("{}: cannot write: {}", sink.name(), error.what()));
  }
  zip::Writer zip(sink);
  try {
    writer->write(zip);
  } catch (const Error&) {
    require_source_unchanged();
    throw;
  }
  require_source_unchanged();
  zip.finish();
}

}  // namespace reknit::engine
