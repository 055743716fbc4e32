#include "engine/io/pt2/metadata_writer.h"

namespace reknit::engine::pt2 {
namespace {

constexpr std::string_view kInRootModule =
    R"({"nn_module_stack":"L__self__,,torch.nn.modules.module.Module"})";

}  // namespace

void MetadataWriter::write(JsonWriter& out, NodeId call, std::string_view path) {
  const Graph& graph = program_->graph;
  std::string_view metadata = metadata_of(*program_, call);
  std::string placed;
  if (const auto stack = stacks_->find(call); stack != stacks_->end()) {
    metadata = placed = with_module_stack(metadata, stack->second);
  } else if (metadata.empty()) {
    metadata = graph.block_of(call) == Graph::kMain ? kInRootModule : "{}";
  }
  if (program_->tags.empty()) {
    out.raw(metadata);
    return;
  }
  const Tags common = common_tags(call);
  common.empty() ? out.raw(metadata) : out.raw(with_node_tags(metadata, common));
  for (const Datum& result : graph.results(call)) note_tags(result.id(), path, common);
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
