#include "engine/io/pt2/metadata_writer.h"

#include <algorithm>

namespace reknit::engine::pt2 {
namespace {

constexpr std::string_view kStack = "nn_module_stack";
constexpr std::string_view kInRootModule =
    R"({"nn_module_stack":"L__self__,,torch.nn.modules.module.Module"})";

/// `metadata` with the module stack of `outer`, unless it has one that lies within that.
std::string within_module_of(std::string_view outer, std::string_view metadata) {
  Arena text;
  const JsonDocument outer_document = JsonDocument::of_copy(outer, "metadata", text);
  const JsonDocument document = JsonDocument::of_copy(metadata, "metadata", text);
  const std::optional<Json> outer_stack = outer_document.root().find(kStack);
  const std::optional<Json> stack = document.root().find(kStack);
  if (!outer_stack || (stack && stack->text().starts_with(outer_stack->text()))) {
    return std::string(metadata);
  }
  JsonWriter out;
  out.begin_object().raw(document.root().members_except({kStack})).raw(outer_stack->raw_member());
  return out.end_object().take();
}

}  // namespace

void MetadataWriter::write(JsonWriter& out, NodeId call, std::string_view path) {
  const Graph& graph = program_->graph;
  const OriginId origin = graph.origin(call);
  std::string_view metadata = origin ? program_->origins[origin].metadata : "";
  if (graph.block_of(call) == Graph::kMain) metadata = previous_ = place_in_module(call, metadata);
  if (metadata.empty()) metadata = "{}";
  if (program_->tags.empty()) {
    out.raw(metadata);
    return;
  }
  const Tags common = common_tags(call);
  common.empty() ? out.raw(metadata) : out.raw(with_node_tags(metadata, common));
  for (const Datum& result : graph.results(call)) note_tags(result.id(), path, common);
}

/// `torch.export.unflatten` needs every call of the main graph to say which module it is in. One
/// from a subgraph is where that subgraph was called; one from nowhere stays with its predecessor.
std::string_view MetadataWriter::place_in_module(NodeId call, std::string_view metadata) {
  if (metadata.empty()) {
    if (previous_.empty() || previous_ == kInRootModule) return kInRootModule;
    return placed_ = within_module_of(previous_, "{}");
  }
  const OriginId origin = program_->graph.origin(call);
  const auto holder = archive_->subgraph_holders.upper_bound(origin);
  if (holder == archive_->subgraph_holders.end() || origin < holder->second) return metadata;
  return placed_ = within_module_of(program_->origins[holder->first].metadata, metadata);
}

Tags MetadataWriter::common_tags(NodeId call) const {
  Tags common;
  const Arguments results = program_->graph.results(call);
  for (const Datum& result : results) {
    const auto own = program_->tags.find(result.id());
    if (own == program_->tags.end()) return {};
    if (&result == results.data()) common = own->second;
    std::erase_if(common, [&](const auto& tag) {
      const auto same = own->second.find(tag.first);
      return same == own->second.end() || same->second != tag.second;
    });
  }
  return common;
}

void MetadataWriter::note_tags(ValueId value, std::string_view path, const Tags& written) {
  const auto own = program_->tags.find(value);
  if (own == program_->tags.end() || names_->values[value].empty()) return;
  for (const auto& tag : own->second) {
    if (written.contains(tag.first)) continue;
    value_tags_[std::string(path).append(names_->values[value])].insert(tag);
  }
}

std::string MetadataWriter::module_metadata() const {
  return with_value_tags(archive_->module_metadata, value_tags_);
}

}  // namespace reknit::engine::pt2
